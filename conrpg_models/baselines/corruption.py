"""Corruption (Hegde and Patil, 2020): a model learns to rebuild a sentence from its keywords."""

import random
from collections.abc import Sequence

import torch

from conrpg_models.english import NEGATION, QUESTION_WORDS, is_content
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.words import cased_words

_SHARE = 0.2


def keywords(sentence: str) -> list[str]:
    """Question words and negations stay, because no model could guess them back."""
    return [
        word
        for word in cased_words(sentence)
        if is_content(low := word.lower()) or low in QUESTION_WORDS or NEGATION.search(low)
    ]


def without_stop_words(sentence: str) -> str:
    """What the trained model is shown."""
    return _joined(keywords(sentence), sentence)


def corrupted(sentences: Sequence[str], checkpoint: Checkpoint, seed: int) -> list[str]:
    """Without stop words; of the rest, a fifth are shuffled and a fifth replaced."""
    draw, kept = random.Random(seed), list(map(keywords, sentences))
    near = _neighbours(sorted({word for words in kept for word in words}), checkpoint)
    results = []
    for sentence, words in zip(sentences, kept, strict=True):
        words = [near.get(word, word) if draw.random() < _SHARE else word for word in words]
        places = [at for at in range(len(words)) if draw.random() < _SHARE]
        moved = dict(zip(places, draw.sample(places, len(places)), strict=True))
        results.append(_joined([words[moved.get(at, at)] for at in range(len(words))], sentence))
    return results


def _joined(words: list[str], sentence: str) -> str:
    return " ".join(words) + "?" * sentence.endswith("?")


def _neighbours(words: list[str], checkpoint: Checkpoint) -> dict[str, str]:
    """Stands in for a thesaurus: the nearest other word in the backbone's embeddings."""
    encoded = checkpoint.vocabulary.encode([f" {word}" for word in words])
    whole = {w: ids[0] for w, ids in zip(words, encoded, strict=True) if len(ids) == 1}
    names, table = list(whole), checkpoint.model.get_input_embeddings().weight
    vectors = torch.nn.functional.normalize(table[list(whole.values())])
    near = {}
    for word, vector in zip(names, vectors, strict=True):
        closest = (vectors @ vector).topk(min(8, len(names))).indices.tolist()
        others = (names[at] for at in closest if names[at].lower()[:4] != word.lower()[:4])
        near[word] = next(others, word)
    return near
