-- The pairs that selection.sql keeps.
SELECT *, NULL::VARCHAR AS from_corpus
FROM scored_pairs
SEMI JOIN (FROM outcomes WHERE outcome = 'kept') USING (context_id, pair_key, source)
