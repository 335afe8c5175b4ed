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
_WORDS_A_CONTEXT = 45  # corpus words for each sentence of a length that is drawn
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


@dataclass(frozen=True)
class _Drawn:
    """Contexts, by their source of candidates."""

    decoded: float
    taught: float
    distilled: float


class Estimator:
    def __init__(self, settings: Settings, words: int, speed: Speed) -> None:
        self._settings, self._words, self._speed = settings, words, speed
        self._bart = size_of(settings.backbone)
        self._sentences = words / (12 if settings.adapt else _WORDS_A_CONTEXT)
        gates = settings.gates
        models = gates.embedding_model, gates.entailment_model, gates.grammar_model
        self._gate = self._infer(2 * _SENTENCE, _stack(*models), _GATING) if gates.enabled else 0
        decoder = self._bart.stack + self._bart.embeddings
        self._paraphrase = self._infer(6 * _SENTENCE, decoder, _PARAPHRASING) + 2 * self._gate

    def costs(self, left: Mapping[str, float]) -> dict[str, Cost]:
        """`left` is the share of an asset's work that `reuse` leaves, where that is not all."""
        settings, own = self._settings, self._settings.distillation
        decoded = 0 if settings.adapt else settings.candidates.contexts
        taught = settings.teacher.sentences if settings.teacher.model and decoded else 0
        wanted = decoded, taught, own.adapt_sentences if settings.adapt else own.sentences
        every = _Drawn(*(min(count, self._sentences) for count in wanted))
        new = _Drawn(
            every.decoded * left.get("candidates", 1),
            every.taught * left.get("teacher_candidates", 1),
            every.distilled * left.get("distilled_candidates", 1),
        )
        work = self._mining(new) | self._training(every) | {"evaluation": self._evaluation()}
        for model in ("context_lm", "generation_scorer"):
            if settings.adapt or model in left:
                work[model] = Cost()
        return {
            **{
                a: Cost(c.seconds and c.seconds + _SECONDS_TO_START, c.disk)
                for a, c in work.items()
            },
            # The text is in Parquet parts, and again in conrpg.duckdb.
            "corpus_shards": Cost(self._words / _WORDS_A_SECOND, 15 * self._words),
            "ranking_weights": Cost(_SECONDS_TO_START),
            "selected_pairs": Cost(1, 400 * self._selected(every)),
        }

    def _mining(self, new: _Drawn) -> dict[str, Cost]:
        settings, bart, window = self._settings, self._bart, self._settings.context_lm.window
        decoding, shortlist = settings.candidates.decoding, settings.candidates.shortlist
        step = bart.decoder + (shortlist * bart.width if shortlist else bart.embeddings)
        context = 2 * window.tokens * bart.stack + decoding.beams * 0.7 * decoding.max_tokens * step
        teacher = _stack(settings.teacher.model) if new.taught else 0
        pair = 6 * window.tokens + 4 * window.backward_tokens + 12 * _SENTENCE
        scoring = self._infer(self._pairs(new) * pair, bart.stack, _SCORING)
        gating = self._gate * (new.decoded * _GATED_A_CONTEXT + new.taught)
        early = gating if settings.distillation.sentences else 0
        return {
            "candidates": Cost(self._infer(new.decoded, context, _DECODING), 800 * new.decoded),
            "teacher_candidates": Cost(
                self._infer(new.taught * 2.5 * _SENTENCE, teacher, _TEACHING), 400 * new.taught
            ),
            "seed_pairs": Cost(early, 2500 * new.decoded),
            "distilled_candidates": Cost(2 * self._paraphrase * new.distilled, 800 * new.distilled),
            "scored_pairs": Cost(
                scoring + gating - early + 2 * self._gate * new.distilled, 1200 * self._pairs(new)
            ),
        }

    def _training(self, every: _Drawn) -> dict[str, Cost]:
        settings, lm, tuning = self._settings, self._settings.context_lm, self._settings.finetuning
        # The seed model takes one pair of each context.
        seed = every.decoded * _PASSED_A_CONTEXT / 3 + every.taught * _PASSED_A_REWRITE
        examples = self._selected(every) * (1 if settings.toward else 2)
        labelled = 2 * self._rows(tuning.pairs) if tuning.pairs else 0
        return {
            "context_lm": self._train(lm.training, self._sentences, 2 * lm.window.tokens),
            "generation_scorer": self._train(settings.generation_scorer, 50 * every.decoded),
            "seed_model": self._train(
                settings.distillation.training, 2 * seed * bool(every.distilled)
            ),
            # MLflow keeps its own copy of these two.
            "paraphrase_model": self._train(settings.paraphrase_model, examples, copies=2),
            "finetuned_model": self._train(tuning.training, labelled, copies=2),
        }

    def _evaluation(self) -> Cost:
        options = self._settings.evaluation
        given = [min(rows, options.limit or rows) for rows in map(self._rows, options.files)]
        sets = [min(options.held_out, self._sentences), *given]
        judged = sum(min(rows, options.model_rows) for rows in sets)
        judges = _stack(options.judge, options.judge, options.bert_score_model) if judged else 0
        return Cost(self._paraphrase * sum(sets) + self._infer(4 * _SENTENCE * judged, judges, 1))

    def _pairs(self, drawn: _Drawn) -> float:
        ungated = self._settings.candidates.decoding.beams**2 / 4
        each = _PASSED_A_CONTEXT if self._settings.gates.enabled else ungated
        return drawn.decoded * each + (drawn.taught + drawn.distilled) * _PASSED_A_REWRITE

    def _selected(self, drawn: _Drawn) -> float:
        selection, contexts = self._settings.selection, sum(vars(drawn).values())
        return min(self._pairs(drawn), selection.max_pairs, selection.rho * contexts)

    def _rows(self, path: str) -> int:
        return sum(1 for _ in read_cases(Path(path), self._settings.evaluation.columns))

    def _infer(self, tokens: float, weights: float, factor: float) -> float:
        return factor * tokens * weights / self._speed.inference

    def _train(
        self, options: Training, most: float, source: int = _SENTENCE, copies: int = 1
    ) -> Cost:
        bart = self._bart
        frozen = bart.stack * min(options.frozen_layers / bart.layers, 1)
        output = bart.embeddings * (0.1 if options.sampled_loss else 1)
        # The decoder's keys and values are computed for each token of the source.
        trained = source * (bart.decoder - frozen) + _SENTENCE * (bart.decoder + output)
        each = _TRAINING * trained / self._speed.training + self._infer(source, frozen, 1)
        size = 4 * (2 * bart.decoder + bart.embeddings) * copies
        return Cost(each * min(options.examples, most) * options.epochs, size if most else 0)


def _stack(*models: str | None) -> int:
    return sum(size_of(model).stack for model in models if model)
