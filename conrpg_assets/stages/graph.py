"""The assets: what each holds, what it reads and which settings decide it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conrpg_assets.readers.documents import corpus_digest
from conrpg_assets.readers.preferences import read_preferences
from conrpg_assets.settings.request import Request
from conrpg_assets.settings.schema import MODEL_SETTINGS, Settings, leaves
from conrpg_assets.store.corpus import Corpus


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

    def chosen_settings(self, settings: Settings) -> dict[str, Any]:
        return {
            name: value
            for name, _, value in leaves(settings)
            if any(f"{name}.".startswith(f"{chosen}.") for chosen in self.settings)
        }

    def key(self, request: Request, input_keys: dict[str, str]) -> str:
        """Where a setting names a path, what it holds counts in its place."""
        settings = request.settings()
        chosen = {
            name: _CONTENT_OF[name](value) if value and name in _CONTENT_OF else value
            for name, value in self.chosen_settings(settings).items()
        }
        identity = [self.version, chosen, self.content(request, settings), input_keys]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def _model_identity(name: str) -> str | list[str]:
    if not Path(name).is_dir():
        return name
    digests = []
    for path in sorted(filter(Path.is_file, Path(name).iterdir())):
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests


def _corpus_identity(request: Request, settings: Settings) -> str:
    digest = corpus_digest(request.corpus, settings.ingest.text_field, bool(settings.adapt))
    return f"{digest} with lone sentences" if settings.adapt else digest


_CONTENT_OF: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(MODEL_SETTINGS, _model_identity),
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
            settings=(*_PARAPHRASER, "adapt", "distillation.training"),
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
        ),
        Stage(
            "selected_pairs",
            "A row is a pair that the paraphrase model trains on (3.4).",
            inputs=("scored_pairs", "ranking_weights"),
            settings=("selection",),
            uses_models=False,
        ),
        Stage(
            "paraphrase_model",
            "The paraphraser, as a Hugging Face checkpoint with a model card (3.4).",
            inputs=("selected_pairs", "seed_model"),
            settings=(*_PARAPHRASER, "paraphrase_model"),
        ),
    )
}
