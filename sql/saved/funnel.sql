-- How many documents, candidates and pairs each asset kept, and why it dropped the rest.
FROM funnel_counts
ORDER BY
    list_position(
        ['corpus_shards', 'candidates', 'scored_pairs', 'ranking_weights', 'selected_pairs'], asset
    ),
    list_position(['documents', 'sentences', 'contexts', 'candidates'], unit),
    outcome = 'kept',
    count DESC
