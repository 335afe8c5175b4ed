-- Sections 3.4 and 5.3: whether each scored pair is kept, or why not.
-- `refused` holds the pairs that are barred whatever their score, with the reason.
-- per_context is rho rounded up; budget is rho times the drawn contexts, or the cap.
WITH finite AS (
    -- NaN would sort above every number.
    SELECT
        context_id, pair_key, source, score, reason,
        coalesce(isfinite(score), false) AND reason IS NULL AS usable
    FROM scored_pairs LEFT JOIN refused USING (context_id, pair_key, source)
),
copies AS (
    SELECT *, usable AND 1 = row_number() OVER (
        PARTITION BY pair_key, usable ORDER BY score DESC, context_id, source
    ) AS first_copy
    FROM finite
),
placed AS (
    SELECT *, row_number() OVER (
        PARTITION BY context_id, first_copy ORDER BY score DESC, pair_key
    ) AS place
    FROM copies
)
SELECT
    context_id,
    pair_key,
    source,
    CASE
        WHEN reason IS NOT NULL THEN reason
        WHEN NOT usable THEN 'not_finite'
        WHEN NOT first_copy THEN 'duplicate'
        WHEN place > $per_context THEN 'outranked_in_context'
        -- Every context's best pair comes before any context's second.
        WHEN $budget < row_number() OVER (
            PARTITION BY first_copy ORDER BY place, score DESC, pair_key
        ) THEN 'over_budget'
        ELSE 'kept'
    END AS outcome
FROM placed
