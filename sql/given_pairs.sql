-- The two pairs of each of the user's triples. A sentence that is one of this run's candidates
-- gets its context; any other has none.
WITH homes AS (
    SELECT sentence, min(context_id) AS context_id
    FROM (
        SELECT context_id, sentence FROM candidates
        UNION ALL SELECT context_id, sentence FROM drawn_contexts
    ) SEMI JOIN given USING (sentence)
    GROUP BY sentence
),
sides AS (
    SELECT triple, sentence, unnest([better, worse]) AS other, unnest([true, false]) AS is_better
    FROM given
)
SELECT
    sides.sentence AS anchor, other, sides.sentence AS sentence_a, other AS sentence_b, is_better,
    coalesce(context_id, sides.sentence) AS family, left_sentences, right_sentences
FROM sides
LEFT JOIN homes USING (sentence)
LEFT JOIN (SELECT DISTINCT ON (context_id) * FROM drawn_contexts) USING (context_id)
ORDER BY triple, is_better
