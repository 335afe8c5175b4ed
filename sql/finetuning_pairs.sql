-- Whether each of the user's pairs is trained on, or why not.
WITH keyed AS (
    SELECT *, letters(sentence_a) AS a, letters(sentence_b) AS b FROM given
),
barred AS (
    SELECT DISTINCT letters(sentence) AS wording FROM evaluated
)
SELECT
    pair_key(a, b) AS context_id, pair_key(a, b) AS pair_key, sentence_a, sentence_b,
    CASE
        WHEN a IN (FROM barred) OR b IN (FROM barred) THEN 'evaluation_sentence'
        WHEN a = b THEN 'copy'
        WHEN 1 < row_number() OVER (
            PARTITION BY pair_key(a, b), $both_directions OR a < b ORDER BY sentence_a, sentence_b
        ) THEN 'duplicate'
        ELSE 'kept'
    END AS outcome
FROM keyed
ORDER BY ALL
