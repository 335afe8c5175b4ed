-- What the checks measure. Copies are found from the text itself, not from pair_key, so that a
-- fault in pairing or selection shows here.
WITH measured AS (
    SELECT
        *,
        letters(sentence_a) AS letters_a,
        letters(sentence_b) AS letters_b,
        len(regexp_extract_all(sentence_a, '\S+')) AS words_a,
        len(regexp_extract_all(sentence_b, '\S+')) AS words_b,
        [
            score, context_l2r, context_r2l, context_left, context_right,
            lexical_diversity, syntactic_diversity, generation_ab, generation_ba
        ] AS scores
    -- Older outputs have no from_corpus.
    FROM (FROM selected_pairs UNION ALL BY NAME SELECT NULL::VARCHAR AS from_corpus WHERE false)
)
SELECT
    len([x FOR x IN scores IF x IS NULL OR NOT isfinite(x)]) AS broken_scores,
    if(letters_a <> letters_b, 2, 1) AS distinct_wordings,
    count(*) OVER (PARTITION BY least(letters_a, letters_b), greatest(letters_a, letters_b))
        AS occurrences,
    greatest(words_a, words_b) AS words,
    greatest(words_a, words_b) / least(words_a, words_b) AS length_ratio,
    greatest(lexical_diversity, syntactic_diversity) AS diversity,
    entailment,
    (generation_ab + generation_ba) / 2 AS generation,
    count(*) FILTER (from_corpus IS NULL) OVER (PARTITION BY context_id) AS pairs_in_context
FROM measured
