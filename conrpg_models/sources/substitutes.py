"""The words that a model would write in place of each of a sentence's own.

Beams differ in a few places only. One pass that is forced to copy shows every place.
"""

import re
from collections.abc import Iterator, Sequence

import torch

from conrpg_models.batching import map_in_batches
from conrpg_models.edits import Edit
from conrpg_models.english import is_content, stem
from conrpg_models.loss import Example, target_states
from conrpg_models.network.transformer import Transformer
from conrpg_models.pair_examples import pair_examples
from conrpg_models.swaps import Swaps

_PLAIN_WORD = re.compile(r"(?<!\S)(?P<article>[Aa]n? )?(?P<word>[A-Za-z]+)(?![\w'\u2019-])")
_AT_EACH_PLACE = 6
# Added to the log-probability of a swap that the training pairs show.
_KNOWN_BONUS = 2.5
_LOWEST = -6.0
_Options = list[tuple[list[float], list[int]]]


class Substitutes:
    def __init__(self, network: Transformer, swaps: Swaps) -> None:
        self._network, self._swaps = network, swaps
        # A token may be only the start of a word.
        self._words = {word for others in swaps.values() for word in others}

    def __call__(self, sentences: Sequence[str]) -> list[list[Edit]]:
        """Each sentence's one-word edits, likeliest first."""
        network = self._network
        examples = pair_examples(network.checkpoint, [(text, text) for text in sentences])
        sizes = list(map(len, examples))
        options = map_in_batches(self._options, examples, sizes, network.runtime.batch_tokens // 2)
        found = []
        encoded = network.vocabulary.encode_with_offsets(sentences)
        for text, (_, offsets), own in zip(sentences, encoded, options, strict=True):
            scores = dict(self._edits(text, offsets, own))
            found.append(sorted(scores, key=scores.__getitem__, reverse=True))
        return found

    @torch.inference_mode()
    def _options(self, batch: list[Example]) -> list[_Options]:
        logits = self._network.output(target_states(self._network, batch))
        best = logits.float().log_softmax(-1).topk(_AT_EACH_PLACE)
        rows = zip(best.values.tolist(), best.indices.tolist(), strict=True)
        return [[next(rows) for _ in example.target] for example in batch]

    def _edits(
        self, text: str, offsets: Sequence[tuple[int, int]], options: _Options
    ) -> Iterator[tuple[Edit, float]]:
        at_start = {
            begin + text[begin:end].startswith(" "): option
            for (begin, end), option in zip(offsets, options, strict=False)
        }
        for match in _PLAIN_WORD.finditer(text):
            old = match["word"].lower()
            if not is_content(old) or match.start("word") not in at_start:
                continue
            log_probabilities, tokens = at_start[match.start("word")]
            others = self._network.vocabulary.decode([[token] for token in tokens])
            for new, score in zip(map(str.lower, others), log_probabilities, strict=True):
                score += _KNOWN_BONUS * (new in self._swaps.get(stem(old), ()))
                if new in self._words and stem(new) != stem(old) and score >= _LOWEST:
                    yield _in_place_of(match, new), score


def _in_place_of(match: re.Match[str], new: str) -> Edit:
    begin, new = match.start("word"), new.title() if match["word"].istitle() else new
    if article := match["article"]:
        fitting = article[0] + ("n " if re.match("[aeio]|u(?!n?i|s)", new.lower()) else " ")
        if fitting != article:
            begin, new = match.start(), fitting + new
    # An edit owns the space before it.
    return Edit(begin - 1, match.end(), f" {new}") if begin else Edit(0, match.end(), new)
