from collections import Counter

import pytest

from conrpg_models.context_lm import Context, ContextLM, Objective, draw_objective
from conrpg_models.network.transformer import Transformer
from conrpg_models.options import Window
from conrpg_models.scoring.likelihood import mean_log_probabilities
from tests import tiny
from tests.models import plain

CONTEXT = Context(("The baker buys", "a red lamp"), ("after lunch", "with care"))


def test_each_objective_reads_and_predicts_its_own_text():
    lm = ContextLM.create(tiny.checkpoint(), Window(4, 3), seed=0)
    examples = lm.examples([CONTEXT] * 4, ["The sailor hides"] * 4, list(Objective))
    decode = lm.checkpoint.vocabulary.tokenizer.decode
    assert [(decode(e.source.tokens), decode([*e.start, *e.target])) for e in examples] == [
        (
            "<s> buys a red lamp<mask> after lunch with care</s>",
            "</s><left_to_right>The sailor hides</s>",
        ),
        (
            "<s> buys a red lamp<mask> after lunch with care</s>",
            "</s><right_to_left> hides sailorThe</s>",
        ),
        ("<s><mask>The sailor hides after lunch with</s>", "</s><left_context> a red lamp</s>"),
        ("<s> a red lampThe sailor hides<mask></s>", "</s><right_context> after lunch with</s>"),
    ]
    positions = examples[0].source.sentence_positions
    assert [at - positions[5] for at in positions] == [-2, -2, -1, -1, -1, 0, 1, 1, 2, 2, 2]


def test_800_tokens_a_side_fit_a_backbone_with_fewer_positions(tmp_path, runtime):
    lm = ContextLM.create(tiny.checkpoint(), Window(800, 800), seed=0)
    context = Context(tuple(tiny.sentences(120, 1)), tuple(tiny.sentences(120, 2)))
    examples = lm.examples([context] * 4, tiny.sentences(4), list(Objective))
    assert len(examples[0].source.tokens) == 1603
    assert len(examples[2].target) == 801
    lm.save(tmp_path)
    network = Transformer(ContextLM.load(tmp_path).checkpoint, runtime)
    expected = [plain.mean_log_probability(lm.checkpoint, example) for example in examples]
    assert mean_log_probabilities(network, examples) == pytest.approx(expected, abs=1e-4)


def test_objectives_are_drawn_in_their_shares():
    drawn = Counter(draw_objective((n + 0.5) / 100, 0.7) for n in range(100))
    assert [drawn[objective] for objective in Objective] == [70, 10, 10, 10]
