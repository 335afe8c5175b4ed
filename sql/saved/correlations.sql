-- Pearson's correlation between every two features, strongest first, on up to 100,000 pairs.
WITH sample AS (
    FROM feature_values
    SEMI JOIN (SELECT pair_key FROM scored_pairs ORDER BY pair_key LIMIT 100000) USING (pair_key)
    WHERE isfinite(value)
)
SELECT a.feature, b.feature AS other, round(corr(a.value, b.value), 3) AS correlation
FROM sample AS a JOIN sample AS b USING (context_id, pair_key, source)
WHERE a.feature < b.feature
GROUP BY ALL
HAVING isfinite(correlation)
ORDER BY abs(correlation) DESC, 1, 2
