-- Every two candidates of a context, once.
SELECT
    context_id,
    a.sentence AS sentence_a,
    b.sentence AS sentence_b,
    a.source AS source_a,
    b.source AS source_b,
    pair_key(a.wording, b.wording) AS pair_key
FROM candidates AS a
JOIN candidates AS b USING (context_id)
WHERE a.rank < b.rank
