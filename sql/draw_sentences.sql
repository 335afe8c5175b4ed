-- An even sample of the training documents' sentences.
SELECT sentence FROM contexts WHERE split = 'train' ORDER BY draw(context_id), context_id LIMIT $count
