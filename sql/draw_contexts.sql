-- A weighted sample of contexts without replacement, in random order.
WITH chosen AS (
    FROM contexts ANTI JOIN mined_documents USING (document_id)
    WHERE split = $split AND words BETWEEN $min_words AND $max_words
    ORDER BY
        -ln(draw($seed || context_id)) / (
            if(sentence LIKE '%?', $question_weight, 1)
            * if(regexp_matches(sentence, '[.?!。？！]$'), 1, $fragment_weight)
            * pow($restated_weight, restated)
            * pow($name_weight, len(regexp_extract_all(sentence, '\s\p{Lu}\pL|\d+|[("]')))
        ),
        context_id
    LIMIT $count
)
SELECT
    draw($seed || '/lot' || context_id) AS lot,
    context_id, sentence, document_id, position, word_offset, words
FROM chosen
ORDER BY draw($seed || '/place' || context_id), context_id
