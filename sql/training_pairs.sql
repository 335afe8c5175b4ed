-- The pairs, and perhaps their mirror images, in random order, for training or for the validation loss.
-- A share of the contexts is held out, as a context's pairs share sentences; never the last one.
WITH sides AS (
    SELECT context_id, sentence_a AS source, sentence_b AS target FROM pairs
    UNION ALL
    SELECT context_id, sentence_b, sentence_a FROM pairs WHERE $mirrored
),
chosen AS (
    SELECT source, target, draw($seed || context_id || source || target) AS lot
    FROM sides
    WHERE $held_out = (
        draw($seed || context_id) < $share AND context_id < (SELECT max(context_id) FROM pairs)
    )
    ORDER BY lot, source, target
    LIMIT $count
)
SELECT row_number() OVER (ORDER BY lot, source, target) - 1 AS place, source, target
FROM chosen
ORDER BY place
