-- The pairs that other weights would add to the selection, and those that they would drop.
-- weights: such as lexical_diversity:2,fluency:0. By default every weight counts alike.
WITH given AS (
    SELECT lower(trim(split_part(one, ':', 1))) AS feature, split_part(one, ':', 2)::DOUBLE AS new
    FROM unnest(string_split(getvariable('weights')::VARCHAR, ',')) AS parts (one)
),
weights AS (
    SELECT feature, mean, spread, CASE
        WHEN weight IS NULL THEN error('There is no feature ' || feature)
        WHEN getvariable('weights') IS NULL THEN sign(weight)
        ELSE coalesce(new, weight)
    END AS weight
    FROM ranking_weights FULL JOIN given USING (feature)
),
rescored AS (
    SELECT context_id, pair_key, source, outcome, sum(weight * (value - mean) / spread) AS new_score
    FROM weights
    LEFT JOIN feature_values USING (feature)
    LEFT JOIN selection_outcomes USING (context_id, pair_key, source)
    GROUP BY ALL
    HAVING outcome IN ('kept', 'duplicate', 'outranked_in_context', 'over_budget')
),
placed AS (
    SELECT *, row_number() OVER (PARTITION BY context_id ORDER BY new_score DESC, pair_key) AS place
    FROM (
        FROM rescored
        QUALIFY 1 = row_number() OVER (
            PARTITION BY pair_key ORDER BY new_score DESC, context_id, source
        )
    )
),
before AS (
    FROM rescored WHERE outcome = 'kept'
),
after AS (
    FROM placed
    QUALIFY row_number() OVER (ORDER BY place, new_score DESC, pair_key)
        <= (SELECT count(*) FROM before)
)
SELECT change, score, new_score, sentence_a, sentence_b, pair_key
FROM (
    SELECT 'added' AS change, context_id, pair_key, source, new_score
    FROM after ANTI JOIN before USING (pair_key)
    UNION ALL
    SELECT 'dropped', context_id, pair_key, source, new_score
    FROM before ANTI JOIN after USING (pair_key)
)
JOIN scored_pairs USING (context_id, pair_key, source)
ORDER BY change, new_score DESC
