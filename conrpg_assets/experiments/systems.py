"""Whatever answers a benchmark: a ConRPG model or a baseline."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from conrpg_assets.readers.pairs import read_pairs
from conrpg_assets.settings.schema import Settings
from conrpg_models.benchmark_decoding import BeamSearch, best_choice
from conrpg_models.metrics.protocol import restored
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.options import MAX_INPUT_TOKENS, BeamChoice
from conrpg_models.paraphraser import Paraphraser
from conrpg_models.sources.teacher import Teacher
from conrpg_models.stored_model import StoredModel


@dataclass(frozen=True)
class System:
    answer: Callable[[Sequence[str]], list[str | None]]
    details: dict[str, Any] = field(default_factory=dict)


def model_system(folder: Path, settings: Settings, shown: Callable[[str], str] = str) -> System:
    model, runtime = StoredModel.load(folder), choose_runtime(settings.compute)
    options = settings.evaluation
    if options.decoding == "default":
        paraphraser = Paraphraser(model, runtime)

        def answer(sources: Sequence[str]) -> list[str | None]:
            results = paraphraser.paraphrase(map(restored, sources))
            return [one.paraphrases[0].text if one.paraphrases else None for one in results]

        return System(answer, {"decoding": "default"})

    search = BeamSearch(model, runtime, options.beams, shown)
    choice = model.beam_choice or BeamChoice()
    if options.valid:
        cases = list(islice(read_pairs(Path(options.valid), options.columns), options.valid_rows))
        choice, _ = best_choice(cases, search([case.source for case in cases]))
    details = {"decoding": "benchmark", "beams": options.beams, **asdict(choice)}
    return System(lambda sources: [beams.output(choice) for beams in search(sources)], details)


def chat_system(settings: Settings) -> System:
    """The teacher's prompt and greedy decoding, with no steering and no gates."""
    name = settings.baselines.chat_model
    rewrite = Teacher(name, choose_runtime(settings.compute), copy_penalty=0)

    def answer(sources: Sequence[str]) -> list[str | None]:
        short = [source for source in sources if len(source.split()) <= MAX_INPUT_TOKENS]
        found = dict(zip(short, rewrite(list(map(restored, short))) if short else (), strict=True))
        return [found[source][0].text if found.get(source) else None for source in sources]

    return System(answer, {"chat_model": name})
