-- The score and each feature in 30 bins, over the scored and the selected pairs.
WITH numbers AS (
    SELECT
        *, pair_key IN (SELECT pair_key FROM selected_pairs) AS is_selected,
        min(value) OVER own AS lowest,
        coalesce(nullif(max(value) OVER own - lowest, 0), 1) / 30 AS width
    FROM (
        SELECT pair_key, feature, value FROM feature_values
        UNION ALL SELECT pair_key, 'score', score FROM scored_pairs
    )
    WHERE isfinite(value)
    WINDOW own AS (PARTITION BY feature)
)
SELECT
    feature, width, lowest + width * least(29, floor((value - lowest) / width)) AS low,
    count(*) AS scored, count(*) FILTER (is_selected) AS selected
FROM numbers
GROUP BY feature, width, low
ORDER BY feature <> 'score', feature, low
