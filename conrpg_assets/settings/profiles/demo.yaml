# Real paraphrases within a quarter of an hour on two cores.
sampling: {max_words: 12}
context_lm:
  window: {tokens: 32, backward_tokens: 8}
  training: {examples: 1200, batch_tokens: 1200}
candidates:
  contexts: 750
  shard_size: 150
  decoding: {min_tokens: 5, max_tokens: 16}
generation_scorer: {examples: 300, batch_tokens: 500, warmup_steps: 3}
selection: {max_pairs: 800}
checks: {min_pairs: 50}
paraphrase_model: {examples: 1600, batch_tokens: 600}
