"""Rewrites from a trained paraphrase model, before any gate."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from conrpg_models.controls import start_for
from conrpg_models.copying import copy_bias
from conrpg_models.decoding import Decoder
from conrpg_models.english import stem
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Source, Transformer
from conrpg_models.options import Decoding, Level
from conrpg_models.protected import protected_spans
from conrpg_models.sources import Candidate
from conrpg_models.stored_model import StoredModel
from conrpg_models.words import WORD

_GAMMA = 1.5
# The part of a push that penalises copying; the rest favours known swaps.
_PENALTY_SHARE = 0.3


@dataclass(frozen=True)
class Search:
    beams: int
    push: float  # how hard to steer away from the input's words, in logits
    wording: Level = "medium"
    order: Level = "medium"
    keep: Collection[str] = ()
    plain: bool = False  # the model's own likeliest outputs, with no steering of any kind


def length_limits(tokens: int) -> tuple[int, int]:
    """The lower one keeps beam search from shortening a sentence by dropping content."""
    rounded = tokens // 4 * 4
    return 1 + rounded * 3 // 4, 10 + rounded * 5 // 4


class Rewriter:
    def __init__(self, model: StoredModel, runtime: Runtime) -> None:
        self._model, self.vocabulary = model, model.checkpoint.vocabulary
        self.network = Transformer(model.checkpoint, runtime)
        self._decoder = Decoder(self.network, model.shortlist)

    def __call__(self, sentences: Sequence[str], search: Search) -> list[list[Candidate]]:
        encoded = self.vocabulary.encode_with_offsets(sentences)
        biases = [
            copy_bias(text, tokens, offsets, search.push * _PENALTY_SHARE, search.keep).favouring(
                self._stand_ins(text, search.keep), search.push * (1 - _PENALTY_SHARE)
            )
            for text, (tokens, offsets) in zip(sentences, encoded, strict=True)
        ]
        by_limits: dict[tuple[int, int], list[int]] = defaultdict(list)
        for row, (tokens, _) in enumerate(encoded):
            by_limits[length_limits(len(tokens))].append(row)

        found: dict[int, list[Candidate]] = {}
        start = start_for(self._model.checkpoint, search.wording, search.order)
        for (fewest, most), rows in by_limits.items():
            gamma, fewest = (0, 1) if search.plain else (_GAMMA, fewest)
            limits = fewest, most, self._model.cut_at_limit
            searched = self._decoder.search(
                [Source(self.vocabulary.frame(encoded[row][0])) for row in rows],
                start,
                Decoding(search.beams, gamma, *limits),
                self.vocabulary.other_forms([sentences[row] for row in rows]),
                None if search.plain else [biases[row] for row in rows],
            )
            for row, outputs in zip(rows, searched, strict=True):
                texts = self.vocabulary.decode([output.tokens for output in outputs])
                found[row] = list(map(Candidate, texts, (o.log_probability for o in outputs)))
        return [found[row] for row in range(len(sentences))]

    def _stand_ins(self, text: str, keep: Collection[str]) -> set[int]:
        """The first tokens of the words that may replace one of the text's."""
        spans, forms = protected_spans(text, keep), []
        for match in WORD.finditer(text):
            if not any(first <= match.start() < last for first, last in spans):
                others = self._model.swaps.get(stem(match[0].lower()), ())
                forms += [f" {other}" if match.start() else other.title() for other in others]
        return {tokens[0] for tokens in self.vocabulary.encode(forms)}
