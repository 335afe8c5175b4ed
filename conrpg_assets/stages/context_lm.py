"""Section 3.1: trains the context LM."""

from collections import Counter

import polars as pl
from transformers import AutoConfig

from conrpg_assets.stages.borrowing import borrow_model
from conrpg_assets.stages.contexts import contexts_in, draw_contexts
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.language import language_of
from conrpg_assets.stages.training import backbone, run_training
from conrpg_models.context_lm import ContextLM, draw_objective
from conrpg_models.errors import ConRPGError
from conrpg_models.loss import Example
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.vocabulary import train_vocabulary
from conrpg_models.options import Backbone
from conrpg_models.training import Examples

# Sentences behind the token counts, and behind a tokenizer trained from scratch.
_TEXT_SAMPLE = 200_000
_TEXT_PER_EXAMPLE = 50
_LANGUAGE_SAMPLE = 500


def build(job: Job) -> None:
    if borrow_model(job, "context_lm"):
        return
    settings = job.settings.context_lm
    options, window = settings.training, settings.window
    drawn = draw_contexts(job, "train", options.examples, window)
    held_out = draw_contexts(job, "validation", options.validation_examples, window)

    # These are first used much later; a wrong name should not wait for that.
    gates, later = job.settings.gates, [job.settings.teacher.model]
    if gates.enabled or job.settings.ranking.labeller == "models":
        later += [gates.embedding_model, gates.entailment_model]
    if job.settings.evaluation.model_rows:
        later += [job.settings.evaluation.judge, job.settings.evaluation.bert_score_model]
    for name in filter(None, [*later, gates.grammar_model if gates.enabled else None]):
        load_pretrained(AutoConfig, name)

    sample = min(_TEXT_SAMPLE, _TEXT_PER_EXAMPLE * options.examples)
    text = job.frame("draw_sentences", count=sample)["sentence"].to_list()
    _require_english(job, text)
    start = backbone(job, lambda: train_vocabulary(text, job.settings.backbone.vocabulary))
    lm = ContextLM.create(start, window, job.settings.seed)
    lm.count_tokens(text)

    def examples_of(rows: pl.DataFrame) -> list[Example]:
        objectives = [draw_objective(n, settings.left_to_right_share) for n in rows["lot"]]
        return lm.examples(contexts_in(rows), rows["sentence"].to_list(), objectives)

    examples = Examples(drawn.count, lambda first, last: examples_of(drawn.rows(first, last)))
    run_training(job, lm.checkpoint, examples, examples_of(held_out.rows()), options)
    lm.save(job.output.model)


def _require_english(job: Job, sentences: list[str]) -> None:
    if job.settings.backbone.checkpoint != Backbone.checkpoint:
        return
    [(language, _)] = Counter(map(language_of, sentences[:_LANGUAGE_SAMPLE])).most_common(1)
    if language != "en":
        raise ConRPGError(
            f"Most of the corpus is in the language {language!r}, but {Backbone.checkpoint} knows "
            f"only English. Set ingest.language={language}, and name models for it or train from "
            "scratch; docs/input.md shows how."
        )
