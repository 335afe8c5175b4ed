-- One row for each distinct sentence that has a neighbour in its document, or with $lone for all.
WITH usable AS (
    SELECT document_id, draw(document_id) AS lot
    FROM sentences
    GROUP BY document_id
    HAVING count(*) > 1 OR $lone
),
splits AS (
    -- From two documents up, at least one is held out and at least one is not.
    SELECT
        document_id,
        if(lot < max(lot) OVER () AND (lot < $share OR lot = min(lot) OVER ()), 'validation', 'train')
            AS split
    FROM usable
)
SELECT
    document_id || '-' || position AS context_id,
    document_id, position, split, sentence, words, word_offset, restated
FROM sentences JOIN splits USING (document_id)
-- A sentence that occurs on both sides goes to training, so validation sentences are unseen.
QUALIFY row_number() OVER (PARTITION BY sentence ORDER BY split, document_id, position) = 1
ORDER BY document_id, position
