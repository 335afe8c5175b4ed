-- The way from a pair back to its document, with the sentences around its gap.
-- pair: its pair_key; by default the best pair.
WITH asked AS (
    SELECT
        split_part(context_id, '-', 1) AS document_id,
        split_part(context_id, '-', 2)::BIGINT AS gap,
        sentence_a, sentence_b
    FROM (FROM scored_pairs UNION ALL BY NAME FROM rejected_pairs)
    WHERE pair_key = coalesce(getvariable('pair'), pair_key)
    ORDER BY score DESC NULLS LAST
    LIMIT 1
)
SELECT
    origin, source_id, position, sentence,
    if(position = gap, sentence_a, NULL) AS sentence_a,
    if(position = gap, sentence_b, NULL) AS sentence_b
FROM asked
JOIN documents USING (document_id)
JOIN sentences USING (document_id)
WHERE abs(position - gap) <= 2
ORDER BY position
