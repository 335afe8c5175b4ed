# The paper profile, with its architecture and contexts, at a size for a laptop.
# It shows that the path works; its output is noise.
profile: paper
context_lm:
  training: {examples: 120, batch_tokens: 1700, validation_examples: 4}
candidates:
  contexts: 4
  shard_size: 2
  # After so few examples the model never ends a sentence, and a narrow beam holds only commas.
  decoding: {beams: 32, max_tokens: 4, cut_at_limit: true}
generation_scorer: &pairs {epochs: 3, batch_tokens: 200, warmup_steps: 2}
selection: {rho: 3}
checks: {min_pairs: 2, min_diversity: 0}
paraphrase_model: *pairs
evaluation: {held_out: 4, model_rows: 4}
