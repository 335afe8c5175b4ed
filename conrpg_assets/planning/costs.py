"""Each asset's time and disk, from its counts, its models' sizes and the probe's speed.

The constants are tokens and yields of the laptop profile on English prose.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from conrpg_assets.planning.probe import Speed, size_of
from conrpg_assets.readers.pairs import read_cases
from conrpg_assets.settings.schema import Settings
from conrpg_models.options import Training

_WORDS_A_SECOND = 600_000
_BYTES_A_WORD = 5
_WORDS_A_CONTEXT = 45  # of a length that is drawn
_SENTENCE = 17  # tokens
_GATED_A_CONTEXT, _PASSED_A_CONTEXT, _PASSED_A_REWRITE = 4.0, 1.6, 0.5
_SECONDS_TO_START = 12
# Each kind of work's measured time, over what its tokens and weights would take in the probe.
_DECODING, _TEACHING, _GATING = 0.65, 0.87, 0.85
_SCORING, _TRAINING, _PARAPHRASING = 0.5, 0.63, 1.8


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    disk: float = 0  # bytes


def costs(
    settings: Settings, words: int, speed: Speed, mined_share: Mapping[str, float]
) -> dict[str, Cost]:
    """`mined_share` is the part of a source's usual work that is left, where it is not all."""
    bart, window = size_of(settings.backbone), settings.context_lm.window
    weights = 2 * bart.stack + bart.layers * 4 * bart.width**2 + bart.embeddings
    available = words / (12 if settings.adapt else _WORDS_A_CONTEXT)

    def infer(tokens: float, size: float, factor: float) -> float:
        return factor * tokens * size / speed.inference

    def train(options: Training, most: float, source: float = _SENTENCE) -> Cost:
        frozen = min(options.frozen_layers / bart.layers, 1)
        output = bart.embeddings * (0.1 if options.sampled_loss else 1)
        trained = source * bart.stack * (7 / 6 - frozen) + _SENTENCE * (bart.stack * 7 / 6 + output)
        each = _TRAINING * trained / speed.training + infer(source, frozen * bart.stack, 1)
        return Cost(each * min(options.examples, most) * options.epochs, 4 * weights)

    def stack(model: str | None) -> int:
        return size_of(model).stack if model else 0

    gates, decoding = settings.gates, settings.candidates.decoding
    gate_models = [gates.embedding_model, gates.entailment_model, gates.grammar_model]
    gate = infer(2 * _SENTENCE, sum(map(stack, gate_models)), _GATING) if gates.enabled else 0
    contexts = 0 if settings.adapt else min(settings.candidates.contexts, available)
    has_teacher = settings.teacher.model and not settings.adapt
    taught = min(settings.teacher.sentences, available) if has_teacher else 0
    own = settings.distillation
    distilled = min(own.adapt_sentences if settings.adapt else own.sentences, available)
    passed = contexts * _PASSED_A_CONTEXT if gates.enabled else contexts * decoding.beams**2 / 4
    seed_pairs = passed / 3 + taught * _PASSED_A_REWRITE
    pairs = passed + (taught + distilled) * _PASSED_A_REWRITE
    selected = min(pairs, settings.selection.max_pairs)

    share = {
        a: mined_share.get(a, 1)
        for a in ("candidates", "teacher_candidates", "distilled_candidates")
    }
    new_contexts, new_taught = contexts * share["candidates"], taught * share["teacher_candidates"]
    new_distilled = distilled * share["distilled_candidates"]
    new_pairs = passed * share["candidates"] + (new_taught + new_distilled) * _PASSED_A_REWRITE
    gating = gate * (new_contexts * _GATED_A_CONTEXT + new_taught)
    shortlist = settings.candidates.shortlist
    step = bart.stack * 7 / 6 + (shortlist * bart.width if shortlist else bart.embeddings)
    context = 2 * window.tokens * bart.stack + decoding.beams * 0.7 * decoding.max_tokens * step
    scored = 6 * window.tokens + 4 * window.backward_tokens + 12 * _SENTENCE
    paraphrase = infer(6 * _SENTENCE, bart.stack + bart.embeddings, _PARAPHRASING) + 2 * gate
    evaluation, tuning = settings.evaluation, settings.finetuning
    rows = [min(evaluation.held_out, available), *(_rows(f, settings) for f in evaluation.files)]
    judged = sum(min(count, evaluation.model_rows) for count in rows)
    judges = 2 * stack(evaluation.judge) + stack(evaluation.bert_score_model) if judged else 0
    is_borrowed = settings.adapt or "context_lm" in mined_share
    final = train(settings.paraphrase_model, selected * (1 if settings.toward else 2))
    tuned = train(tuning.training, 2 * _rows(tuning.pairs, settings)) if tuning.pairs else Cost()
    lm = train(settings.context_lm.training, available, 2 * window.tokens)
    work = {
        "context_lm": Cost() if is_borrowed else lm,
        "candidates": Cost(infer(new_contexts, context, _DECODING), 800 * contexts),
        "teacher_candidates": Cost(
            infer(
                new_taught * 2.5 * _SENTENCE,
                stack(settings.teacher.model) if taught else 0,
                _TEACHING,
            ),
            400 * taught,
        ),
        "generation_scorer": Cost()
        if is_borrowed
        else train(settings.generation_scorer, 50 * contexts),
        "seed_pairs": Cost(gating if own.sentences else 0, 2500 * contexts),
        "seed_model": train(own.training, 2 * seed_pairs)
        if own.sentences and seed_pairs
        else Cost(),
        "distilled_candidates": Cost(2 * paraphrase * new_distilled, 800 * distilled),
        "scored_pairs": Cost(
            infer(new_pairs * scored, bart.stack, _SCORING)
            + 2 * gate * new_distilled
            + (0 if own.sentences else gating),
            2500 * contexts + 200 * pairs,
        ),
        "ranking_weights": Cost(1),
        # MLflow keeps its own copy of these two.
        "paraphrase_model": Cost(final.seconds, 2 * final.disk),
        "finetuned_model": Cost(tuned.seconds, 2 * tuned.disk),
        "evaluation": Cost(paraphrase * sum(rows) + infer(4 * _SENTENCE * judged, judges, 1)),
    }
    return {
        **{a: Cost(c.seconds and c.seconds + _SECONDS_TO_START, c.disk) for a, c in work.items()},
        # The text is in conrpg.duckdb too.
        "corpus_shards": Cost(words / _WORDS_A_SECOND, 3 * _BYTES_A_WORD * words),
        "selected_pairs": Cost(1, 400 * selected),
    }


def _rows(path: str, settings: Settings) -> int:
    count = sum(1 for _ in read_cases(Path(path), settings.evaluation.columns))
    return (
        min(count, settings.evaluation.limit or count)
        if path in settings.evaluation.files
        else count
    )
