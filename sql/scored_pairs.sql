-- Eq. 4: the score is the weighted sum of the standardised features, from ranking_weights.
-- It is a view, so new weights rank the pairs again without running a model.
CREATE VIEW scored_pairs AS
SELECT
    context_id, sentence_a, sentence_b,
    ({score})::DOUBLE AS score,
    -- The first sentence is the corpus's own, or comes from the same source as the second.
    source_b AS source,
    * EXCLUDE (context_id, sentence_a, sentence_b)
FROM pair_features {own}
