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
FROM missed
WHERE isfinite(value)
WINDOW closest AS (
    PARTITION BY reason ORDER BY if(reason = 'overlap', missed.value, -missed.value), pair_key
)
QUALIFY 5 >= row_number() OVER closest
ORDER BY reason, row_number() OVER closest
