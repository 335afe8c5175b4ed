"""Paraphrases sentences and whole documents with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import get_args

from conrpg_models.choosing import Chooser, Paraphrase, Result, Wishes
from conrpg_models.errors import ConRPGError
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.options import LEVELS, MIN_CONFIDENCE, Checking, Compute, Level
from conrpg_models.prose import Sentence, sentences_in, with_replacements
from conrpg_models.scoring.diversity import lexical_diversity
from conrpg_models.stored_model import StoredModel

MAX_OUTPUTS = 32
_AT_A_TIME = 256
_UNCHANGED_SHOWN = 3


class Paraphraser:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        self._choose = Chooser(model, runtime)

    @classmethod
    def load(cls, path: str | Path, compute: Compute | None = None) -> "Paraphraser":
        return cls(StoredModel.load(path), choose_runtime(compute))

    def paraphrase(
        self,
        texts: str | Iterable[str],
        n: int = 3,
        *,
        wording: Level = "medium",
        order: Level = "medium",
        checking: Checking = "standard",
        keep: str | Iterable[str] = (),
        min_confidence: float = MIN_CONFIDENCE,
    ) -> list[Result]:
        """One result for each text, in order, with up to `n` paraphrases that pass the gates.

        `wording` and `order` say how much the words and their order change. `checking` trades
        care for speed. The terms in `keep` come through as typed. A higher `min_confidence` gives
        fewer and sounder outputs.
        """
        return list(
            self.stream(
                texts,
                n,
                wording=wording,
                order=order,
                checking=checking,
                keep=keep,
                min_confidence=min_confidence,
            )
        )

    def stream(
        self,
        texts: str | Iterable[str],
        n: int = 3,
        *,
        wording: Level = "medium",
        order: Level = "medium",
        checking: Checking = "standard",
        keep: str | Iterable[str] = (),
        min_confidence: float = MIN_CONFIDENCE,
    ) -> Iterator[Result]:
        """As `paraphrase`, but reads and answers a batch at a time, so memory does not grow."""
        if not 1 <= n <= MAX_OUTPUTS:
            raise ConRPGError(f"n must be between 1 and {MAX_OUTPUTS}; it is {n}.")
        if not 0 <= min_confidence <= 1:
            raise ConRPGError(f"min_confidence must be between 0 and 1; it is {min_confidence}.")
        for name, value, choices in (
            ("wording", wording, LEVELS),
            ("order", order, LEVELS),
            ("checking", checking, get_args(Checking)),
        ):
            if value not in choices:
                raise ConRPGError(f"{name} must be one of {', '.join(choices)}; it is {value!r}.")
        terms = tuple(filter(None, map(str.strip, _many(keep))))
        wishes = Wishes(n, wording, order, checking, terms, min_confidence)
        return chain.from_iterable(self._answer(batch, wishes) for batch in _batches(_many(texts)))

    def _answer(self, texts: list[str], wishes: Wishes) -> Iterator[Result]:
        for text in texts:
            if not isinstance(text, str):
                raise ConRPGError(f"Inputs must be text; one is {text!r}.")
        found = list(map(sentences_in, texts))
        distinct = dict.fromkeys(one.text for sentences in found for one in sentences)
        results = {r.source: r for batch in _batches(distinct) for r in self._choose(batch, wishes)}
        for text, sentences in zip(texts, found, strict=True):
            yield _assemble(text, sentences, [results[one.text] for one in sentences], wishes.n)


def _many(texts: str | Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(texts)
    while batch := list(islice(rest, _AT_A_TIME)):
        yield batch


def _lowest(scores: Iterable[float | None]) -> float | None:
    return min((score for score in scores if score is not None), default=None)


def _assemble(text: str, sentences: list[Sentence], results: Sequence[Result], n: int) -> Result:
    """Version k of the text has each sentence's k-th paraphrase, or its best if it has fewer."""
    if not sentences:
        return Result(text, [], "the input has no words outside headings, code and tables")
    changed = [(s, r.paraphrases) for s, r in zip(sentences, results, strict=True) if r.paraphrases]
    versions = []
    for rank in range(max(len(result.paraphrases) for result in results)):
        picks = [(sentence, ones[rank if rank < len(ones) else 0]) for sentence, ones in changed]
        new = with_replacements(text, [(sentence, one.text) for sentence, one in picks])
        meaning = _lowest(one.meaning for _, one in picks)
        confidence = _lowest(one.confidence for _, one in picks)
        versions.append(Paraphrase(new, meaning, lexical_diversity(text, new), confidence))
    unchanged = [result for result in results if not result.paraphrases]
    if len(results) > 1 and unchanged:
        shown = "; ".join(f"{r.source[:40]!r} ({r.note})" for r in unchanged[:_UNCHANGED_SHOWN])
        count = f"{len(unchanged)} of {len(results)} sentences are unchanged"
        return Result(text, versions, f"{count}, such as {shown}")
    return Result(text, versions, results[0].note if len(versions) < n else "")
