-- No ranking weights exist yet, so the seed model trains on each context's soundest pair.
FROM seed_pairs ANTI JOIN held_back USING (pair_key)
WHERE {keep_personal_data} OR NOT (is_personal(sentence_a) OR is_personal(sentence_b))
QUALIFY 1 = row_number() OVER (
    PARTITION BY context_id, source_b ORDER BY entailment * coverage DESC, pair_key
)
