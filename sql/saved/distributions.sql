-- Each feature over the scored pairs, and its mean over the selected ones.
SELECT
    feature,
    min(value) AS lowest,
    quantile_cont(value, 0.1) AS p10,
    median(value) AS median,
    quantile_cont(value, 0.9) AS p90,
    max(value) AS highest,
    avg(value) AS mean,
    avg(value) FILTER (outcome = 'kept') AS selected_mean
FROM feature_values JOIN selection_outcomes USING (context_id, pair_key, source)
WHERE isfinite(value)
GROUP BY feature
ORDER BY feature
