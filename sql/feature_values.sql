-- A row for each number of each scored pair, so that a query need not know the features' names.
CREATE VIEW feature_values AS
FROM (
    SELECT
        context_id, pair_key, source,
        COLUMNS(* EXCLUDE (
            context_id, pair_key, source, source_a, source_b, sentence_a, sentence_b, score
        ))::DOUBLE
    FROM scored_pairs
)
UNPIVOT (value FOR feature IN (COLUMNS(* EXCLUDE (context_id, pair_key, source))))
