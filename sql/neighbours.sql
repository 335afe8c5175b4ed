-- Each chosen context with the sentences around it.
SELECT
    lot,
    context_id,
    chosen.sentence,
    list(near.sentence ORDER BY near.position) FILTER (near.position < chosen.position)
        AS left_sentences,
    list(near.sentence ORDER BY near.position) FILTER (near.position > chosen.position)
        AS right_sentences
FROM chosen
-- A word is at least one token, so this many words always fill the window.
JOIN sentences AS near
    ON near.document_id = chosen.document_id
    AND near.word_offset + near.words > chosen.word_offset - $reach
    AND near.word_offset < chosen.word_offset + chosen.words + $reach
GROUP BY place, lot, context_id, chosen.sentence
ORDER BY place
