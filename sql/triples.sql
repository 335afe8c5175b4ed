-- Section 3.3.4: a sentence (the anchor) and two others of its context, as two adjacent rows.
WITH families AS (
    SELECT context_id FROM pair_features
    GROUP BY context_id HAVING count(*) > 1
    ORDER BY draw($seed || context_id), context_id
    LIMIT $count
),
sides AS (
    SELECT *, unnest([sentence_a, sentence_b]) AS anchor, unnest([sentence_b, sentence_a]) AS other
    FROM pair_features SEMI JOIN families USING (context_id)
    -- Two sources may propose the same pair.
    QUALIFY source_b = min(source_b) OVER (PARTITION BY context_id, pair_key)
),
triples AS (
    SELECT
        context_id, anchor, [one.other, two.other] AS others,
        draw($seed || context_id || anchor || one.other || two.other) AS lot
    FROM sides AS one JOIN sides AS two USING (context_id, anchor)
    WHERE one.other < two.other
    ORDER BY lot
    LIMIT $count
)
SELECT sides.*, context_id AS family
FROM (SELECT context_id, anchor, lot, unnest(others) AS other FROM triples)
JOIN sides USING (context_id, anchor, other)
ORDER BY lot, other
