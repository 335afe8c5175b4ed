-- The pairs that no score can select.
FROM (
    SELECT context_id, pair_key, source, CASE
        WHEN pair_key IN (FROM held_back) THEN 'evaluation_sentence'
        WHEN NOT {keep_personal_data} AND (is_personal(sentence_a) OR is_personal(sentence_b))
            THEN 'personal_data'
        {own_gates}
    END AS reason
    FROM {pairs}
)
WHERE reason IS NOT NULL
