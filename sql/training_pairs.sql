-- The pairs, and perhaps their mirror images, in random order, for training or for the validation loss.
-- A share of the contexts is held out, as a context's pairs share sentences; never the last one.
WITH sides AS (
    SELECT context_id, sentence_a AS source, sentence_b AS target FROM pairs
    UNION ALL
    SELECT context_id, sentence_b, sentence_a FROM pairs WHERE $mirrored
)
SELECT source, target
FROM sides
WHERE $held_out = (
    draw($seed || context_id) < $share AND context_id < (SELECT max(context_id) FROM pairs)
)
ORDER BY draw($seed || context_id || source || target), source, target
LIMIT $count
