-- What each source of candidates contributes, from the pairs that it proposed to those selected.
WITH stages AS (
    SELECT source_b, 'rejected' AS stage, 0 AS words FROM rejected_pairs
    UNION ALL SELECT source_b, 'scored', 0 FROM scored_pairs
    UNION ALL SELECT source_b, 'selected', len(string_split(sentence_a, ' ')) FROM selected_pairs
)
SELECT
    source_b AS source,
    count(*) FILTER (stage <> 'selected') AS proposed,
    count(*) FILTER (stage = 'scored') AS passed,
    count(*) FILTER (stage = 'selected') AS selected,
    round(selected / sum(selected) OVER (), 3) AS share,
    round(avg(words) FILTER (stage = 'selected'), 1) AS mean_words
FROM stages
GROUP BY source_b
ORDER BY selected DESC
