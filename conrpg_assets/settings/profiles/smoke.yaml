# A tiny model from scratch, for tests. It downloads nothing, and its output is not language.
compute: {precision: float32}
sampling: {min_words: 3, max_words: 16}
backbone: {checkpoint: null, layers: 1, heads: 2, width: 64, feed_forward: 128, vocabulary: 2000}
context_lm:
  window: {tokens: 16, backward_tokens: 8}
  left_to_right_share: 0.7
  training: &tiny
    examples: 1000
    epochs: 2
    batch_tokens: 250
    learning_rate: 0.002
    train_embeddings: true
    frozen_layers: 0
candidates:
  contexts: 60
  shard_size: 20
  decoding: {beams: 4, min_tokens: 3, max_tokens: 14, cut_at_limit: true}
  shortlist: 0
  drop_repetitive: false
generation_scorer: {<<: *tiny, examples: 300, epochs: 2}
teacher: {model: null}
distillation:
  sentences: 20
  adapt_sentences: 40
  min_confidence: 0
  beams: 2
  sampling: {max_words: 16}
  training: {<<: *tiny, epochs: 8}
gates: {enabled: false}
ranking: {labeller: lexical, triples: 300, added_features: []}
selection: {rho: 1}
checks: {min_pairs: 3, max_length_ratio: 50, min_diversity: 0, min_generation: -20}
paraphrase_model: {<<: *tiny, epochs: 8}
finetuning:
  trial_examples: 40
  learning_rates: [0.0005]
  batch_sizes: [100]
  training: {<<: *tiny, epochs: 4}
evaluation: {held_out: 20, beams: 3, judge: null, bert_score_model: null}
baselines: {sentences: 200}
