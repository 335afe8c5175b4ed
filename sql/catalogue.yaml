# What a row is.
tables:
  documents: A distinct document.
  bad_records: A record or a table that was set aside.
  sentences: A sentence in its place in a document.
  contexts: A distinct sentence that has neighbours.
  decoded_contexts: A context that was drawn for the context LM.
  rewritten_contexts: A context that was drawn for the teacher or the seed model.
  candidates: A sentence for a context's gap.
  dropped_candidates: A beam that gave no candidate.
  seed_pairs: A pair that passed the gates before self-distillation.
  rejected_seed_pairs: A pair that failed them.
  rejected_pairs: A pair that failed a gate.
  scored_pairs: A pair that passed the gates, with its features.
  feature_values: One feature or gate score of a scored pair.
  preferences: A triple behind the ranking weights.
  ranking_weights: A feature and its weight.
  selection_outcomes: A scored pair, and whether it was selected.
  selected_pairs: A pair that the paraphraser trains on.
  baseline_pairs: A pair that a baseline trained on.
  finetuning_pairs: A labelled pair that was trained on.
  finetuning_trials: A short trial of a learning rate and batch size.
  sample_paraphrases: A validation sentence and its paraphrase.
  benchmark_paraphrases: A row of evaluation.files and its paraphrase.
  evaluation_rows: A validation sentence or a benchmark's row, scored.
  funnel_counts: A count of what an asset kept or dropped.
  conrpg_format: The version of this file's layout.

# By name, or as table.name where a table means something else by it.
columns:
  document_id: A hash of the document's text.
  source_id: The record's own id.
  origin: The file and line where it was first read.
  position: The sentence's number in its document, from 0.
  sentence: The text.
  words: Its number of words.
  word_offset: Words before it in its document.
  restated: Share of its words that recur in its neighbours.
  context_id: The document's id and the position of the gap.
  split: train, or validation if its document is kept out of training.
  left_sentences: The sentences before the gap.
  right_sentences: The sentences after the gap.
  rank: Its place among its source's proposals; 0 is the corpus's own sentence.
  source: original, context_lm, teacher or seed_model.
  wording: The text without case, spacing and punctuation.
  log_probability: Under the model that wrote it.
  reason: Why it was dropped.
  sentence_a: One sentence.
  sentence_b: Its paraphrase.
  source_a: Where sentence_a came from.
  source_b: Where sentence_b came from.
  pair_key: A hash that a pair shares with its mirror image.
  from_corpus: The other corpus that selected it; null for this corpus's own.
  score: The weighted sum of the standardised features (Eq. 4).
  overlap: Share of shared word bigrams.
  similarity: Cosine between the sentences' embeddings.
  coverage: Lowest cosine between a dropped or added word and its stand-in.
  entailment: The lower of the two directions' entailment probabilities.
  grammar: A language model's score for the changed words.
  context_l2r: Difference in log-probability per token of the sentences, read left to right.
  context_r2l: The same, read right to left.
  context_left: Difference in how well the sentences predict the left context.
  context_right: The same for the right context.
  fluency: The lower of the sentences' log-probabilities per token in their context.
  lexical_diversity: How much the words differ.
  syntactic_diversity: How far the shared words move.
  generation_ab: Log-probability per token of sentence_b given sentence_a.
  generation_ba: The same the other way.
  feature: A column of scored_pairs.
  value: The pair's value for it.
  better: The preferred paraphrase.
  worse: The other one.
  labelled_by: Who or what chose.
  held_out: True if it was used to test the weights, not to fit them.
  weight: What one standard deviation adds to the score.
  mean: The feature's mean over the scored pairs.
  spread: Its standard deviation.
  ranking_weights.source: Where the weight came from.
  outcome: kept, or why not.
  asset: The asset that counted.
  unit: What was counted.
  count: How many.
  learning_rate: Adam's peak learning rate.
  batch_tokens: Tokens in a batch.
  validation_loss: The loss that it reached.
  paraphrase: The model's first output; null if none passed.
  set: held_out, or the benchmark's name.
  row: The row's number in its set.
  evaluation_rows.source: The input.
  output: The model's first output; null if none passed.
  references: The benchmark's own paraphrases.
  ibleu: 0.9 BLEU less 0.1 self-BLEU.
  ibleu_08: 0.8 BLEU less 0.2 self-BLEU.
  bleu: BLEU against the references.
  self_bleu: BLEU against the input.
  rouge1: ROUGE-1 recall.
  rouge2: ROUGE-2 recall.
  bert_ibleu: Harmonic mean of BERTScore and 1 less self-BLEU.
  good_rate: 100 if the output is faithful and reworded, else 0.
  version: Raised when the layout changes.

# The table that an asset's page shows.
assets:
  corpus_shards: contexts
  candidates: candidates
  teacher_candidates: candidates
  seed_pairs: seed_pairs
  distilled_candidates: candidates
  scored_pairs: scored_pairs
  ranking_weights: ranking_weights
  selected_pairs: selected_pairs
  evaluation: evaluation_rows

# Columns that are not passed on from an input's column of the same name.
lineage:
  candidates: &proposed
    wording: &text [corpus_shards.sentence]
    log_probability: *text
  teacher_candidates: *proposed
  distilled_candidates: *proposed
  seed_pairs:
    sentence_a: &seed [candidates.sentence, teacher_candidates.sentence]
    sentence_b: *seed
    source_a: &seed_source [candidates.source, teacher_candidates.source]
    source_b: *seed_source
    pair_key: [candidates.wording, teacher_candidates.wording]
    overlap: *seed
    similarity: *seed
    coverage: *seed
    entailment: *seed
    grammar: *seed
  scored_pairs:
    sentence_a: &all [candidates.sentence, teacher_candidates.sentence, distilled_candidates.sentence]
    sentence_b: *all
    source_a: &source [candidates.source, teacher_candidates.source, distilled_candidates.source]
    source_b: *source
    pair_key: [candidates.wording, teacher_candidates.wording, distilled_candidates.wording]
    overlap: *all
    similarity: *all
    coverage: *all
    entailment: *all
    grammar: *all
    context_l2r: *all
    context_r2l: *all
    context_left: *all
    context_right: *all
    fluency: *all
    lexical_diversity: *all
    syntactic_diversity: *all
    generation_ab: *all
    generation_ba: *all
  ranking_weights:
    source: []
    weight: &features
      - scored_pairs.context_l2r
      - scored_pairs.context_r2l
      - scored_pairs.context_left
      - scored_pairs.context_right
      - scored_pairs.lexical_diversity
      - scored_pairs.syntactic_diversity
      - scored_pairs.generation_ab
      - scored_pairs.generation_ba
    mean: *features
    spread: *features
  selected_pairs:
    score: [ranking_weights.weight, ranking_weights.mean, ranking_weights.spread]
    source: [scored_pairs.source]
  evaluation:
    source: *text
    output: *text
