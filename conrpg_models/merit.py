"""How paraphrases are ranked: by the odds that they are sound, and by the change asked for."""

import math

from conrpg_models.gates.chain import Verdict
from conrpg_models.gates.meaning import Pair
from conrpg_models.gates.overlap import phrase_overlap
from conrpg_models.options import Level
from conrpg_models.scoring.diversity import syntactic_diversity
from conrpg_models.words import words

# In log-odds: what changing every phrase is worth, and a whole unit of syntactic diversity.
_CHANGE_REWARD = {"low": -3.0, "medium": 1.0, "high": 5.0}
_ORDER_REWARD = {"low": -15.0, "medium": 2.0, "high": 30.0}
_SURE = 0.999


def change_reward(pair: Pair, wording: Level, order: Level) -> float:
    change, movement = 1 - phrase_overlap(*pair), syntactic_diversity(*pair)
    return _CHANGE_REWARD[wording] * change + _ORDER_REWARD[order] * movement


def logit(probability: float) -> float:
    bounded = min(max(probability, 1 - _SURE), _SURE)
    return math.log(bounded / (1 - bounded))


def log_odds(pair: Pair, verdict: Verdict) -> float:
    """That the second sentence is grammatical and means the same.

    The weights are a logistic regression on 319 model-labelled rewrites of validation sentences.
    The caps on length and the last term are set by judgement. A score that has not been taken
    counts as a typical one.
    """
    before, after = (len(words(text)) for text in pair)
    entailment = 0.98 if verdict.entailment is None else verdict.entailment
    grammar = -1.5 if verdict.grammar is None else verdict.grammar
    return (
        -2.23
        + 4.36 * min(verdict.coverage or 0.0, 0.6)
        + 0.5 * logit(entailment)
        # A likelier sentence is no better: it is often one that says less.
        + 0.355 * min(grammar, 0.0)
        + 0.23 * min(after - before, 1)
        - 0.081 * min(before, 30)
        # Question sites are full of "How to ...?", but it is no whole sentence.
        - 1.5 * (words(pair[1])[:2] == ("how", "to") != words(pair[0])[:2])
    )
