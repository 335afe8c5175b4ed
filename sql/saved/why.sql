-- What each feature adds to a pair's lead over the best other pair of its context.
-- pair: its pair_key; by default the best pair that had a rival.
WITH asked AS (
    FROM scored_pairs JOIN selection_outcomes USING (context_id, pair_key, source)
    QUALIFY if(
        getvariable('pair') IS NULL,
        count(*) OVER (PARTITION BY context_id) > 1,
        pair_key = getvariable('pair')
    )
    ORDER BY outcome = 'kept' DESC, score DESC
    LIMIT 1
),
rival AS (
    FROM scored_pairs JOIN selection_outcomes USING (context_id, pair_key, source)
    SEMI JOIN asked USING (context_id) ANTI JOIN asked AS same USING (pair_key)
    ORDER BY isfinite(score) DESC, score DESC
    LIMIT 1
),
lines AS (
    SELECT 0 AS place, unnest(['sentence_a', 'sentence_b', 'outcome']) AS what,
        unnest([asked.sentence_a, asked.sentence_b, asked.outcome]) AS pair,
        unnest([rival.sentence_a, rival.sentence_b, rival.outcome]) AS rival,
        NULL::DOUBLE AS lead
    FROM asked LEFT JOIN rival ON true
    UNION ALL
    SELECT 1, 'score', printf('%.3f', asked.score), printf('%.3f', rival.score),
        asked.score - rival.score
    FROM asked LEFT JOIN rival ON true
    UNION ALL
    SELECT 2, feature, printf('%.3f', own.value), printf('%.3f', other.value),
        weight * (own.value - other.value) / spread
    FROM ranking_weights
    JOIN (FROM feature_values SEMI JOIN asked USING (context_id, pair_key, source)) AS own
        USING (feature)
    LEFT JOIN (FROM feature_values SEMI JOIN rival USING (context_id, pair_key, source)) AS other
        USING (feature)
)
SELECT * EXCLUDE (place) FROM lines ORDER BY place, lead DESC, what = 'outcome', what
