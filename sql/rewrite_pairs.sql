-- Each rewrite with the sentence that it rewrites, in the columns of pairs.sql.
SELECT
    context_id,
    originals.sentence AS sentence_a,
    candidates.sentence AS sentence_b,
    'original' AS source_a,
    source AS source_b,
    pair_key(originals.wording, candidates.wording) AS pair_key,
    rank
FROM candidates JOIN originals USING (context_id)
ORDER BY context_id, rank
