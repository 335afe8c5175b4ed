"""Section 3.4: using the trained paraphrase model."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from conrpg_models.decoding import Decoder, Hypothesis
from conrpg_models.errors import ConRPGError
from conrpg_models.gates.chain import GateChain, Verdict
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.network.transformer import Source, Transformer
from conrpg_models.options import Compute, Decoding, Gates
from conrpg_models.scoring.diversity import lexical_diversity
from conrpg_models.scoring.preferences import meaning, quality
from conrpg_models.words import wording

MAX_INPUT_TOKENS = 128
MAX_OUTPUTS = 32
_SETTINGS_FILE = "conrpg.json"
_FORMAT = 1
_BEAMS, _GAMMA = 8, 1.5


@dataclass(frozen=True)
class Paraphrase:
    text: str
    meaning: float | None  # two-way entailment; None from a model without gates
    diversity: float  # Jaccard distance from the input's words


@dataclass(frozen=True)
class Result:
    source: str
    paraphrases: list[Paraphrase]  # best first
    note: str = ""  # why there are fewer than were asked for


class Paraphraser:
    def __init__(
        self, checkpoint: Checkpoint, gates: Gates, cut_at_limit: bool, runtime: Runtime
    ) -> None:
        self._checkpoint, self._cut_at_limit = checkpoint, cut_at_limit
        self._decoder = Decoder(Transformer(checkpoint, runtime))
        # `tries` rations the entailment model while mining; here every beam gets its test.
        self._gates = GateChain(replace(gates, tries=2 * MAX_OUTPUTS), runtime)

    @classmethod
    def load(cls, path: str | Path, compute: Compute | None = None) -> "Paraphraser":
        try:
            stored = json.loads((Path(path) / _SETTINGS_FILE).read_text())
        except (OSError, ValueError) as error:
            raise ConRPGError(
                f"{path} is not a ConRPG model: it has no readable {_SETTINGS_FILE}."
            ) from error
        if stored["format"] > _FORMAT:
            raise ConRPGError(f"{path} was written by a newer ConRPG. Upgrade to use it.")
        gates, runtime = Gates(**stored["gates"]), choose_runtime(compute)
        return cls(Checkpoint.load(path), gates, stored["cut_at_limit"], runtime)

    @staticmethod
    def save(
        checkpoint: Checkpoint, gates: Gates, folder: Path, cut_at_limit: bool = False
    ) -> None:
        checkpoint.save(folder)
        stored = {"format": _FORMAT, "gates": asdict(gates), "cut_at_limit": cut_at_limit}
        (folder / _SETTINGS_FILE).write_text(json.dumps(stored, indent=2))

    def paraphrase(self, texts: str | Iterable[str], n: int = 3) -> list[Result]:
        """One result for each text, in order, with up to `n` paraphrases that pass the gates."""
        if not 1 <= n <= MAX_OUTPUTS:
            raise ConRPGError(f"n must be between 1 and {MAX_OUTPUTS}; it is {n}.")
        sources = [texts] if isinstance(texts, str) else list(texts)
        vocabulary = self._checkpoint.vocabulary
        results: dict[int, Result] = {}
        by_length: dict[int, dict[int, Source]] = defaultdict(dict)
        for row, tokens in enumerate(vocabulary.encode([text.strip() for text in sources])):
            if not wording(sources[row]):
                results[row] = Result(sources[row], [], "the input has no words")
            elif len(tokens) > MAX_INPUT_TOKENS:
                note = f"the input has over {MAX_INPUT_TOKENS} tokens; give one sentence at a time"
                results[row] = Result(sources[row], [], note)
            else:
                by_length[len(tokens) // 4 * 4][row] = Source(vocabulary.frame(tokens))

        for length, group in by_length.items():
            # The lower bound keeps beam search from shortening a sentence by dropping content.
            shortest, longest = 1 + length * 2 // 3, 12 + length * 3 // 2
            options = Decoding(max(_BEAMS, 2 * n), _GAMMA, shortest, longest, self._cut_at_limit)
            outputs = self._decoder.search(list(group.values()), self._checkpoint.start, options)
            chosen = self._choose([sources[row] for row in group], outputs, n)
            results.update(zip(group, chosen, strict=True))
        return [results[row] for row in range(len(sources))]

    def _choose(self, sources: list[str], outputs: list[list[Hypothesis]], n: int) -> list[Result]:
        proposals = [self._distinct(*item) for item in zip(sources, outputs, strict=True)]
        rows = [row for row, texts in enumerate(proposals) for _ in texts]
        pairs = [(sources[row].strip(), t) for row, texts in enumerate(proposals) for t in texts]
        verdicts = iter(self._gates(pairs, rows))
        results = []
        for source, fluency in zip(sources, proposals, strict=True):
            judged = {text: next(verdicts) for text in fluency}
            merit = {t: _merit(v, fluency[t]) for t, v in judged.items() if v.reason is None}
            best = [
                Paraphrase(text, judged[text].entailment, lexical_diversity(source, text))
                for text in sorted(merit, key=merit.__getitem__, reverse=True)[:n]
            ]
            note = _shortfall(judged.values()) if len(best) < n else ""
            results.append(Result(source, best, note))
        return results

    def _distinct(self, source: str, outputs: list[Hypothesis]) -> dict[str, float]:
        """Each new wording, with its per-token log-probability."""
        seen, fluency = {"", wording(source)}, {}
        texts = self._checkpoint.vocabulary.decode([output.tokens for output in outputs])
        for text, output in zip(texts, outputs, strict=True):
            if wording(text) not in seen:
                seen.add(wording(text))
                fluency[text] = output.log_probability / (len(output.tokens) + 1)
        return fluency


def _merit(verdict: Verdict, fluency: float) -> float:
    if verdict.similarity is None or verdict.entailment is None:
        return fluency
    return quality(meaning(verdict.similarity, verdict.entailment), verdict.overlap, fluency)


def _shortfall(verdicts: Iterable[Verdict]) -> str:
    reasons = Counter(verdict.reason for verdict in verdicts if verdict.reason)
    if not reasons:
        return "the model proposed no other wording"
    return "rejected: " + ", ".join(f"{n} for {reason}" for reason, n in reasons.most_common())
