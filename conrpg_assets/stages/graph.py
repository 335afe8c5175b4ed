"""The assets: what each holds, what it reads and which settings decide it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conrpg_assets.experiments.measuring import set_names
from conrpg_assets.readers.documents import corpus_digest
from conrpg_assets.readers.functions import function_identity
from conrpg_assets.readers.pairs import read_cases
from conrpg_assets.readers.preferences import read_labels, read_preferences
from conrpg_assets.settings.request import Request
from conrpg_assets.settings.schema import (
    FUNCTION_SETTINGS,
    MODEL_SETTINGS,
    PAIR_FILE_SETTINGS,
    Settings,
    leaves,
)
from conrpg_assets.stages.borrowing import reused_model
from conrpg_assets.stages.held_back import held_back_pairs
from conrpg_assets.stages.other_corpora import offers_identity
from conrpg_assets.stages.supervised import supervised
from conrpg_assets.store.corpus import Corpus, Output, key_of


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    inputs: tuple[str, ...]
    settings: tuple[str, ...]  # sections or single settings that affect the result
    version: int = 1  # raised by hand when the same settings would give another result
    uses_models: bool = True
    # Whatever else the result depends on: the content of the user's files.
    content: Callable[[Request, Settings], Any] = lambda request, settings: None
    # The same, for what the user has saved in the corpus's folder.
    stored: Callable[[Corpus], list[Any]] = lambda corpus: []
    # The input whose pairs it takes for training, less those that hold an evaluation sentence.
    screens: str | None = None

    def held_back(self, settings: Settings, inputs: Mapping[str, Output]) -> list[str]:
        return held_back_pairs(self.screens, inputs, settings) if self.screens else []

    def chosen_settings(self, settings: Settings) -> dict[str, Any]:
        return {
            name: value
            for name, _, value in leaves(settings)
            if any(f"{name}.".startswith(f"{chosen}.") for chosen in self.settings)
        }

    def key(self, request: Request, inputs: Mapping[str, Output]) -> str:
        """Where a setting names a path, what it holds counts in its place."""
        settings = request.settings()
        chosen = {
            name: _CONTENT_OF[name](value) if value and name in _CONTENT_OF else value
            for name, value in self.chosen_settings(settings).items()
        }
        input_keys = {asset: inputs[asset].key for asset in self.inputs}
        identity = [self.version, chosen, self.content(request, settings), input_keys]
        # So a benchmark that shares no sentence with the pairs retrains nothing.
        identity += self.held_back(settings, inputs)
        if not self.inputs:
            return key_of(identity)
        corpus = inputs[self.inputs[0]].corpus
        own = key_of(identity + self.stored(corpus))
        model = reused_model(settings, corpus, self.name)
        # Reusing the very model that these inputs gave changes nothing.
        return key_of([own, model.model_key]) if model and model.model_key != own else own

    def siblings_alike(self, request: Request, output: Output) -> list[Output]:
        """Outputs that these settings gave from other inputs, which are all still there."""
        return [
            other
            for other in output.siblings()
            if (inputs := other.inputs()).keys() == {*self.inputs}
            and all(one.finished for one in inputs.values())
            and self.key(request, inputs) == other.key
        ]


def _model_identity(name: str) -> str | list[str]:
    if not Path(name).is_dir():
        return name
    digests = []
    for path in sorted(filter(Path.is_file, Path(name).iterdir())):
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests


def _corpus_identity(request: Request, settings: Settings) -> str:
    digest = corpus_digest(request.corpus, settings)
    return f"{digest} with lone sentences" if settings.adapt else digest


def _benchmarks_identity(request: Request, settings: Settings) -> list[Any]:
    options, digest = settings.evaluation, hashlib.sha256()
    for path in filter(None, [*options.files, options.valid]):
        digest.update(repr(list(read_cases(Path(path), options.columns))).encode())
    return [set_names(options.files), digest.hexdigest()]


_CONTENT_OF: dict[str, Callable[[Any], Any]] = {
    # A stage's `content` covers these.
    **dict.fromkeys(PAIR_FILE_SETTINGS, bool),
    **dict.fromkeys(MODEL_SETTINGS, _model_identity),
    **dict.fromkeys(FUNCTION_SETTINGS, lambda functions: list(map(function_identity, functions))),
    "selection.corpora": offers_identity,
    "ranking.preferences": lambda path: read_preferences(Path(path)),
    "adapt": lambda name: Corpus(name).trained()["paraphrase_model"].key,
}
_PARAPHRASER = (
    "seed",
    "backbone",
    "controls",
    "gates",
    "candidates.shortlist",
    "candidates.decoding.cut_at_limit",
)

STAGES = {
    stage.name: stage
    for stage in (
        Stage(
            "corpus_shards",
            "The corpus as ordered sentences. A row of `contexts` is a distinct sentence that has "
            "neighbours in its document.",
            inputs=(),
            settings=("ingest",),
            uses_models=False,
            content=_corpus_identity,
        ),
        Stage(
            "context_lm",
            "The encoder-decoder that fills a gap in a document, with four objectives (3.1).",
            inputs=("corpus_shards",),
            settings=("seed", "adapt", "sampling", "backbone", "context_lm"),
        ),
        Stage(
            "candidates",
            "A row is a sentence that fits the gap of one context (3.2).",
            inputs=("corpus_shards", "context_lm"),
            settings=("seed", "adapt", "sampling", "candidates"),
        ),
        Stage(
            "teacher_candidates",
            "A row is a chat model's rewrite of a corpus sentence.",
            inputs=("corpus_shards",),
            settings=("seed", "adapt", "teacher", "context_lm.window"),
        ),
        Stage(
            "generation_scorer",
            "The sequence-to-sequence model trained on unfiltered pairs of candidates (3.3.3).",
            inputs=("candidates",),
            settings=("seed", "adapt", "backbone", "generation_scorer"),
        ),
        Stage(
            "seed_pairs",
            "A row is a pair that passed the gates before self-distillation.",
            inputs=("candidates", "teacher_candidates"),
            settings=("gates",),
            content=lambda request, settings: settings.distillation.sentences > 0,
        ),
        Stage(
            "seed_model",
            "The paraphraser that self-distillation starts from.",
            inputs=("seed_pairs",),
            settings=(
                *_PARAPHRASER,
                "adapt",
                "distillation.training",
                "selection.keep_personal_data",
            ),
            screens="seed_pairs",
        ),
        Stage(
            "distilled_candidates",
            "A row is the seed model's rewrite of a corpus sentence.",
            inputs=("corpus_shards", "seed_model"),
            settings=("seed", "distillation", "context_lm.window"),
        ),
        Stage(
            "scored_pairs",
            "A row is two candidates of one context that passed the gates, with their features "
            "(3.3). The others are in `rejected_pairs`.",
            inputs=(
                "context_lm",
                "candidates",
                "teacher_candidates",
                "generation_scorer",
                "distilled_candidates",
            ),
            settings=("gates",),
        ),
        Stage(
            "ranking_weights",
            "A row is a feature and its weight, fitted to preference triples (3.3.4).",
            inputs=("scored_pairs",),
            settings=("seed", "ranking", "gates.embedding_model", "gates.entailment_model"),
            stored=lambda corpus: read_labels(corpus.labels),
        ),
        Stage(
            "selected_pairs",
            "A row is a pair that the paraphrase model trains on (3.4).",
            inputs=("scored_pairs", "ranking_weights"),
            settings=("selection",),
            uses_models=False,
            screens="scored_pairs",
        ),
        Stage(
            "paraphrase_model",
            "The paraphraser, as a Hugging Face checkpoint with a model card (3.4).",
            inputs=("selected_pairs", "seed_model"),
            settings=(*_PARAPHRASER, "toward", "paraphrase_model"),
        ),
        Stage(
            "finetuned_model",
            "The paraphraser, trained further on labelled pairs if finetuning.pairs names some "
            "(3.4).",
            inputs=("paraphrase_model",),
            settings=("seed", "finetuning", "evaluation.beams"),
            content=lambda _, settings: settings.finetuning.pairs and supervised(settings).digest(),
        ),
        Stage(
            "evaluation",
            "A row of `evaluation_rows` is a held-out sentence or a benchmark's row, with the last "
            "model's output and its scores (4.2).",
            inputs=("corpus_shards", "paraphrase_model", "finetuned_model"),
            settings=("seed", "evaluation"),
            content=_benchmarks_identity,
        ),
    )
}

_CORRUPTION = Stage(
    "corruption_model",
    "The Corruption baseline (4.2).",
    # The context LM lends its tokenizer to a model that starts from scratch.
    inputs=("corpus_shards", "context_lm"),
    settings=(*_PARAPHRASER, "sampling", "paraphrase_model", "baselines.sentences"),
)
# Built on demand by `conrpg evaluate`, and cached like the assets.
BASELINES = {
    "corruption": _CORRUPTION,
    "back-translation": replace(
        _CORRUPTION,
        name="back_translation_model",
        description="The back-translation baseline (4.2).",
        settings=(*_CORRUPTION.settings, "baselines.translation"),
    ),
}
