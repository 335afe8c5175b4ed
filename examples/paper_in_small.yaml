# The paper profile with only its counts reduced. It shows that the path works; its output is noise.
profile: paper
context_lm:
  training: {examples: 120, batch_tokens: 1700, validation_examples: 4}
candidates: {contexts: 6, shard_size: 3}
generation_scorer: &pairs {epochs: 3, batch_tokens: 200, warmup_steps: 2}
checks: {min_pairs: 2}
paraphrase_model: *pairs
evaluation: {held_out: 4, model_rows: 4}
