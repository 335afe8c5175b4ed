-- For each threshold and limit, the five pairs that came closest to passing it.
WITH missed AS (
    SELECT reason, sentence_a, sentence_b, pair_key, CASE reason
        WHEN 'similarity' THEN similarity
        WHEN 'coverage' THEN coverage
        WHEN 'entailment' THEN entailment
        WHEN 'grammar' THEN grammar
        WHEN 'overlap' THEN overlap
    END AS value
    FROM rejected_pairs
    UNION ALL
    SELECT outcome, sentence_a, sentence_b, pair_key, score
    FROM scored_pairs JOIN selection_outcomes USING (context_id, pair_key, source)
    WHERE outcome IN ('outranked_in_context', 'over_budget')
)
SELECT reason, round(value, 3) AS value, sentence_a, sentence_b, pair_key
FROM (SELECT *, if(reason = 'overlap', value, -value) AS distance FROM missed)
WHERE isfinite(value)
QUALIFY 5 >= row_number() OVER (PARTITION BY reason ORDER BY distance, pair_key)
ORDER BY reason, distance, pair_key
