-- Each pair with each evaluation row that shares a sentence with it.
SELECT pair_key, row
FROM (SELECT pair_key, letters(unnest([sentence_a, sentence_b])) AS wording FROM pairs)
JOIN (SELECT row, letters(sentence) AS wording FROM evaluated) USING (wording)
