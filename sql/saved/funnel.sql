-- How many documents, candidates and pairs each asset kept, and why it dropped the rest.
-- Rows with the unit `sources` split the kept pairs by where they came from.
FROM funnel_counts
ORDER BY
    list_position(
        [
            'corpus_shards', 'candidates', 'teacher_candidates', 'seed_pairs',
            'distilled_candidates', 'scored_pairs', 'ranking_weights', 'selected_pairs'
        ],
        asset
    ),
    list_position(['documents', 'sentences', 'contexts', 'candidates', 'pairs', 'others_pairs'], unit),
    outcome = 'kept',
    count DESC
