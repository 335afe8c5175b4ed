# Real paraphrases within a quarter of an hour on two cores, so without the teacher.
sampling: {max_words: 12}
context_lm:
  window: {tokens: 32}
  training: {examples: 1200, batch_tokens: 1200}
candidates:
  contexts: 600
  shard_size: 150
  decoding: {min_tokens: 5, max_tokens: 16}
teacher: {model: null}
generation_scorer: {examples: 300, batch_tokens: 500, warmup_steps: 3}
distillation:
  sentences: 40
  sampling: {max_words: 16}
  training: {examples: 600, batch_tokens: 600, frozen_layers: 6}
selection: {max_pairs: 600}
checks: {min_pairs: 50}
paraphrase_model: {examples: 1200, batch_tokens: 600, frozen_layers: 6}
evaluation: {held_out: 40, bert_score_model: null}
