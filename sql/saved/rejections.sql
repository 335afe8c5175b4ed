-- How many pairs each gate rejected, with an example.
SELECT
    reason,
    count(*) AS pairs,
    arg_min(sentence_a, pair_key) AS sentence_a,
    arg_min(sentence_b, pair_key) AS sentence_b
FROM rejected_pairs
GROUP BY reason
ORDER BY pairs DESC
