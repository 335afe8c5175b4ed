# Section 3 of the paper. It gives no beam width, gamma, batch size or dropout; those are ours.
sampling: {min_words: 1, max_words: 100, question_weight: 1, fragment_weight: 1, restated_weight: 1}
backbone: {checkpoint: null, layers: 6, heads: 8, width: 512, feed_forward: 2048}
context_lm:
  window: {tokens: 800, backward_tokens: 800}
  left_to_right_share: 0.25
  training: &adam
    examples: 400000000  # the sentences in 10 billion tokens
    batch_tokens: 32000
    learning_rate: 0.0001
    beta2: 0.999
    warmup_steps: 0
    decay: false
    dropout: 0.1
    train_embeddings: true
    frozen_layers: 0
    sampled_loss: false
    validation_examples: 2000
candidates:
  contexts: 10000000
  shard_size: 2000
  decoding: {beams: 8, min_tokens: 1, max_tokens: 128}
  shortlist: 0
  include_original: false
  drop_repetitive: false
generation_scorer: &pairs
  <<: *adam
  examples: 8000000
  batch_tokens: 16000
  beta2: 0.98
  warmup_steps: 4000
teacher: {model: null}
distillation: {sentences: 0}
controls: false
gates: {enabled: false}
ranking: {triples: 2000, added_features: []}
selection: {rho: 1, max_pairs: 10000000}
checks: {max_words: 130}
paraphrase_model: {<<: *pairs, examples: 20000000}  # each pair in both directions
finetuning:
  trial_examples: 50000
  learning_rates: [0.00003]
  batch_sizes: [4000]
  training: {<<: *pairs, epochs: 4, warmup_steps: 0}
evaluation: {held_out: 2000, model_rows: 2000}
baselines: {sentences: 10000000}
