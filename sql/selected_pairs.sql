-- The pairs that selection.sql keeps, best first.
FROM scored_pairs
SEMI JOIN (FROM outcomes WHERE outcome = 'kept') USING (context_id, pair_key, source)
ORDER BY score DESC, pair_key
