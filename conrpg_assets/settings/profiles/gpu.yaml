# A warm start with long contexts, sized for a few hours on one GPU.
sampling: {max_words: 40, question_weight: 1, restated_weight: 20}
context_lm:
  window: {tokens: 400, backward_tokens: 128}
  left_to_right_share: 0.55
  training: &whole_model
    examples: 1000000
    batch_tokens: 24000
    learning_rate: 0.0001
    warmup_steps: 200
    dropout: 0.1
    train_embeddings: true
    frozen_layers: 0
    sampled_loss: false
    validation_examples: 2000
candidates:
  contexts: 300000
  shard_size: 4000
  decoding: {beams: 16, max_tokens: 56}
  shortlist: 0
teacher: {sentences: 200000, shard_size: 4000, sampling: {max_words: 40}}
distillation:
  sentences: 30000
  adapt_sentences: 100000
  shard_size: 2000
  sampling: {max_words: 40}
  training: {<<: *whole_model, batch_tokens: 8000}
generation_scorer: {<<: *whole_model, batch_tokens: 8000}
ranking: {triples: 20000}
selection: {max_pairs: 1000000}
paraphrase_model: {<<: *whole_model, examples: 2000000, batch_tokens: 8000}
finetuning:
  trial_examples: 50000
  learning_rates: [0.00003]
  batch_sizes: [16000]
  training: {<<: *whole_model, epochs: 4, batch_tokens: 8000}
evaluation: {held_out: 2000, model_rows: 2000}
baselines: {sentences: 200000}
