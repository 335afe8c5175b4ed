"""Section 3.1: one encoder-decoder that fills a gap in a document, with four objectives."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from enum import Enum
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import nn

from conrpg_models.loss import Example
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.transformer import Source
from conrpg_models.options import Window

# Sentences further from the gap share the last sentence position.
_FURTHEST = 63
MAX_SENTENCE_TOKENS = 256
_SETTINGS_FILE = "context_lm.json"

# A row a token: the token, and its sentence's distance from the gap (negative on the left).
Span = np.ndarray


class Objective(Enum):
    """The value is the token that marks the objective, as the decoder's last start token."""

    LEFT_TO_RIGHT = "<left_to_right>"
    RIGHT_TO_LEFT = "<right_to_left>"
    LEFT_CONTEXT = "<left_context>"
    RIGHT_CONTEXT = "<right_context>"


@dataclass(frozen=True)
class Context:
    """The sentences before and after a gap, in document order."""

    left: tuple[str, ...] = ()
    right: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sides:
    left: Span
    right: Span


@dataclass
class ContextLM:
    checkpoint: Checkpoint
    window: Window
    # The corpus's tokens, most frequent first.
    frequent_tokens: list[int] = field(default_factory=list)

    @classmethod
    def create(cls, checkpoint: Checkpoint, window: Window, seed: int) -> "ContextLM":
        """Adds the objectives' tokens and the sentence-position embedding to a backbone."""
        torch.manual_seed(seed)
        width = checkpoint.model.config.d_model
        shifts = torch.cat([torch.zeros(1, width), torch.randn(len(Objective) - 1, width)])
        checkpoint.add_marks([objective.value for objective in Objective], shifts)
        table = 0.02 * torch.randn(2 * _FURTHEST + 1, width)
        checkpoint.sentence_positions = nn.Embedding.from_pretrained(table)
        widest = max(2 * window.tokens, window.backward_tokens + MAX_SENTENCE_TOKENS)
        checkpoint.ensure_positions(widest + 8)
        return cls(checkpoint, window)

    @classmethod
    def load(cls, folder: Path) -> "ContextLM":
        stored = json.loads((folder / _SETTINGS_FILE).read_text())
        return cls(Checkpoint.load(folder), cls.window_of(folder), stored["frequent_tokens"])

    @staticmethod
    def window_of(folder: Path) -> Window:
        return Window(**json.loads((folder / _SETTINGS_FILE).read_text())["window"])

    def save(self, folder: Path) -> None:
        self.checkpoint.save(folder)
        stored = {"window": asdict(self.window), "frequent_tokens": self.frequent_tokens}
        (folder / _SETTINGS_FILE).write_text(json.dumps(stored))

    def count_tokens(self, sentences: Sequence[str]) -> None:
        rows = self.checkpoint.vocabulary.encode(sentences)
        counts = Counter(token for row in rows for token in row)
        self.frequent_tokens = [token for token, _ in counts.most_common()]

    def sides(self, contexts: Sequence[Context]) -> list[Sides]:
        texts = list(dict.fromkeys(s for c in contexts for s in (*c.left, *c.right)))
        encoded = self.checkpoint.vocabulary.encode([f" {text}" for text in texts])
        tokens = dict(zip(texts, encoded, strict=True))
        keep = max(self.window.tokens, self.window.backward_tokens)

        def span(sentences: Sequence[str], first: int) -> Span:
            return _span([tokens[text] for text in sentences], first)

        return [
            Sides(span(c.left, -len(c.left))[-keep:], span(c.right, 1)[:keep]) for c in contexts
        ]

    def start(self, objective: Objective) -> list[int]:
        return [self.checkpoint.start[0], self.checkpoint.vocabulary.marks[objective.value]]

    def gap_source(self, sides: Sides) -> Source:
        gap, keep = self.checkpoint.vocabulary.gap, self.window.tokens
        return self._source(sides.left[-keep:], np.array([(gap, 0)]), sides.right[:keep])

    def example(self, sides: Sides, sentence: Sequence[int], objective: Objective) -> Example:
        vocabulary, keep = self.checkpoint.vocabulary, self.window.backward_tokens
        sentence = sentence[:MAX_SENTENCE_TOKENS]
        left, right = sides.left[-keep:], sides.right[:keep]
        if objective is Objective.LEFT_CONTEXT:
            source = self._source(_span([[vocabulary.gap], sentence], -1), right)
            target = left[:, 0].tolist()
        elif objective is Objective.RIGHT_CONTEXT:
            source = self._source(left, _span([sentence, [vocabulary.gap]], 0))
            target = right[:, 0].tolist()
        else:
            source = self.gap_source(sides)
            target = list(sentence if objective is Objective.LEFT_TO_RIGHT else sentence[::-1])
        return Example(source, self.start(objective), [*target, vocabulary.end])

    def examples(
        self, contexts: Sequence[Context], sentences: Sequence[str], objectives: Sequence[Objective]
    ) -> list[Example]:
        encoded = self.checkpoint.vocabulary.encode(sentences)
        return list(map(self.example, self.sides(contexts), encoded, objectives))

    def _source(self, *spans: Span) -> Source:
        vocabulary = self.checkpoint.vocabulary
        tokens, distances = np.concatenate(spans).T
        positions = (_FURTHEST + distances.clip(-_FURTHEST, _FURTHEST)).tolist()
        before, after = len(vocabulary.prefix), len(vocabulary.suffix)
        return Source(
            tuple(vocabulary.frame(tokens.tolist())),
            (*positions[:1] * before, *positions, *positions[-1:] * after),
        )


def _span(sentences: Sequence[Sequence[int]], first: int) -> Span:
    lengths = np.fromiter(map(len, sentences), int)
    distances = np.arange(first, first + len(sentences)).repeat(lengths)
    return np.column_stack([np.fromiter(chain.from_iterable(sentences), int), distances])


def draw_objective(number: float, left_to_right_share: float) -> Objective:
    """The objective for a number in [0, 1); the other three share what is left equally."""
    if number < left_to_right_share:
        return Objective.LEFT_TO_RIGHT
    return list(Objective)[1 + int(3 * (number - left_to_right_share) / (1 - left_to_right_share))]
