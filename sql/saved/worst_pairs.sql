-- The selected pairs with the lowest scores.
SELECT round(score, 2) AS score, sentence_a, sentence_b, pair_key FROM selected_pairs
ORDER BY selected_pairs.score
LIMIT 20
