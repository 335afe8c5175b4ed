"""The words that stand in for each other in a model's training pairs.

A small model that is merely kept from copying a word writes whatever fits there, "sitting" for
"standing" as readily as "seated" for "sitting". So decoding favours swaps that the pairs show.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from conrpg_models.english import stem
from conrpg_models.gates.meaning import Pair, Similarity
from conrpg_models.words import words

# For a word's stem, every form of the words that replaced it.
Swaps = Mapping[str, Sequence[str]]
_LOWEST_COSINE = 0.3


def learn_swaps(pairs: Sequence[Pair], similarity: Similarity) -> dict[str, list[str]]:
    forms, partners = defaultdict(set), defaultdict(set)
    for word in {word for pair in pairs for text in pair for word in words(text)}:
        if word.isalpha():
            forms[stem(word)].add(word)
    for old, new, cosine in similarity.replacements(pairs):
        if cosine >= _LOWEST_COSINE:
            partners[stem(old)].add(stem(new))
            partners[stem(new)].add(stem(old))
    return {
        one: sorted(form for other in others for form in forms[other])
        for one, others in sorted(partners.items())
    }
