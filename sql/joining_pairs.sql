-- Whether each of the other corpora's pairs joins this corpus's own, or why not.
WITH unseen AS (
    SELECT letters(sentence) FROM contexts WHERE split = 'validation'
)
SELECT offered.*, CASE
    WHEN reason IS NOT NULL THEN reason
    WHEN letters(sentence_a) IN (FROM unseen) OR letters(sentence_b) IN (FROM unseen)
        THEN 'evaluation_sentence'
    WHEN pair_key IN (SELECT pair_key FROM own_pairs)
        OR 1 < row_number() OVER (PARTITION BY pair_key ORDER BY from_corpus) THEN 'duplicate'
    ELSE 'kept'
END AS outcome
FROM offered
LEFT JOIN (SELECT pair_key, min(reason) AS reason FROM refused_offers GROUP BY ALL) USING (pair_key)
