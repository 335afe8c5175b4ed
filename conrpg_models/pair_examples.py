"""Sentence pairs as examples, for the generation scorer (3.3.3) and the paraphraser (3.4)."""

from collections.abc import Sequence

from conrpg_models.context_lm import MAX_SENTENCE_TOKENS
from conrpg_models.controls import Levels, start_for
from conrpg_models.gates.meaning import Pair
from conrpg_models.loss import Example
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.transformer import Source


def pair_examples(
    checkpoint: Checkpoint, pairs: Sequence[Pair], levels: Levels | None = None
) -> list[Example]:
    """For each pair, the second sentence given the first, and its `levels` of change."""
    vocabulary, keep = checkpoint.vocabulary, MAX_SENTENCE_TOKENS
    sources, targets = (vocabulary.encode([pair[side] for pair in pairs]) for side in (0, 1))
    return [
        Example(
            Source(tuple(vocabulary.frame(source[:keep]))),
            start_for(checkpoint, *levels(pair)) if levels else checkpoint.start,
            [*target[:keep], vocabulary.end],
        )
        for pair, source, target in zip(pairs, sources, targets, strict=True)
    ]
