-- Each pair in the direction that the user's scorer favours, or in both if it favours neither.
SELECT context_id, sentence_a, sentence_b FROM selected_pairs WHERE coalesce("{toward}", 0) >= 0
UNION ALL
SELECT context_id, sentence_b, sentence_a FROM selected_pairs WHERE coalesce("{toward}", 0) <= 0
