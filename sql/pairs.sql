-- Every two candidates of a context, once. A pair and its mirror image have the same pair_key.
SELECT
    context_id,
    a.sentence AS sentence_a,
    b.sentence AS sentence_b,
    a.source AS source_a,
    b.source AS source_b,
    md5(least(a.wording, b.wording) || ' ' || greatest(a.wording, b.wording))[:16] AS pair_key
FROM candidates AS a
JOIN candidates AS b USING (context_id)
WHERE a.rank < b.rank
