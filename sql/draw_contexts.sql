-- A weighted sample of contexts without replacement, each with its neighbouring sentences.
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
    row_number() OVER (ORDER BY draw($seed || '/place' || context_id), context_id) - 1 AS place,
    draw($seed || '/lot' || context_id) AS lot,
    context_id,
    chosen.sentence,
    list(near.sentence ORDER BY near.position) FILTER (near.position < chosen.position)
        AS left_sentences,
    list(near.sentence ORDER BY near.position) FILTER (near.position > chosen.position)
        AS right_sentences
FROM chosen
-- A word is at least one token, so this many words always fill the window.
JOIN sentences AS near
    ON near.document_id = chosen.document_id
    AND near.word_offset + near.words > chosen.word_offset - $reach
    AND near.word_offset < chosen.word_offset + chosen.words + $reach
GROUP BY context_id, chosen.sentence
ORDER BY place
