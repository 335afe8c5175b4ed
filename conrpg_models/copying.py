"""Steers a decoder towards or away from the words of the sentence that it rewrites.

Shapes: B sentences, K outputs for each, S sentence tokens.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from conrpg_models.english import NEGATION, NUMBER_WORDS, is_content
from conrpg_models.protected import protected_spans
from conrpg_models.words import WORD

# Added to the logit of a protected span's first token, and of each token that continues it.
_START_BONUS, _CONTINUE_BONUS = 1.0, 6.0
# Function words are discouraged only where they stood, and by this share of the penalty.
_FUNCTION_SHARE = 0.5


@dataclass(frozen=True)
class CopyBias:
    """What is added to each token's logit: anywhere, and after the token before it here."""

    tokens: Sequence[int]
    anywhere: Sequence[float]
    following: Sequence[float]

    def favouring(self, others: Collection[int], bonus: float) -> "CopyBias":
        new = sorted(set(others) - set(self.tokens))
        anywhere = [*self.anywhere, *[bonus] * len(new)]
        return CopyBias([*self.tokens, *new], anywhere, [*self.following, *[0.0] * len(new)])


def copy_bias(
    text: str,
    tokens: Sequence[int],
    offsets: Sequence[tuple[int, int]],
    penalty: float,
    terms: Collection[str] = (),
) -> CopyBias:
    """The penalty falls on content words, so that it buys synonyms and not other articles."""
    spans = protected_spans(text, terms)
    starts = {match.start(): match[0].lower() for match in WORD.finditer(text)}
    anywhere: dict[int, float] = {}
    following = []
    for token, (begin, end) in zip(tokens, offsets, strict=True):
        begin += text[begin:end].startswith(" ")
        inside = [first for first, last in spans if first < end and begin < last]
        word, after = starts.get(begin), 0.0
        if any(first < begin for first in inside):
            after = _CONTINUE_BONUS
        elif inside:
            anywhere[token] = _START_BONUS
        elif word and not is_content(word):
            after = -penalty * _FUNCTION_SHARE * (not NEGATION.search(word))
        elif word and not NUMBER_WORDS.match(word) and not NEGATION.search(word):
            anywhere.setdefault(token, -penalty)
        following.append(after)
    # A token that occurs twice is biased once.
    return CopyBias(tokens, [anywhere.pop(token, 0.0) for token in tokens], following)


def bias_table(biases: Sequence[CopyBias], device: torch.device) -> list[Tensor]:
    """The tokens, their predecessors and the two biases, each [B, 1, S]."""
    width = max(len(bias.tokens) for bias in biases)

    def padded(rows: list[Sequence[float]], filler: float) -> Tensor:
        table = [[*row, *[filler] * (width - len(row))] for row in rows]
        return torch.tensor(table, device=device)[:, None]

    return [
        padded([bias.tokens for bias in biases], 0),
        padded([[-1, *bias.tokens[:-1]] for bias in biases], -1),
        padded([bias.anywhere for bias in biases], 0.0),
        padded([bias.following for bias in biases], 0.0),
    ]


def add_bias(logits: Tensor, previous: Tensor, table: Sequence[Tensor]) -> Tensor:
    """`table[0]` holds columns of `logits` [B, K, C]; `previous` [B, K] was written last."""
    columns, predecessors, anywhere, following = table
    bias = anywhere + following * (predecessors == previous[:, :, None])
    return logits.scatter_add_(-1, columns.expand_as(bias), bias)
