import json
from dataclasses import replace

import pytest

from conrpg_models import Paraphraser
from conrpg_models.errors import ConRPGError
from conrpg_models.gates.rules import broken_rule
from conrpg_models.options import Compute, Gates, Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.training import Examples, train
from conrpg_models.words import wording
from tests import tiny

INPUTS = tiny.sentences(5, seed=9)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, runtime):
    checkpoint = tiny.checkpoint(init_std=0.05)
    examples = pair_examples(checkpoint, [(text, text) for text in tiny.sentences(600)])
    options = Training(
        epochs=4, batch_tokens=400, learning_rate=5e-3, train_embeddings=True, frozen_layers=0
    )
    data = Examples(len(examples), lambda first, last: examples[first:last])
    train(checkpoint, data, [], options, runtime, 0, tmp_path_factory.mktemp("state") / "state.pt")
    return checkpoint


def load(checkpoint, gates, folder, runtime):
    Paraphraser.save(checkpoint, gates, folder / "model")
    return Paraphraser.load(folder / "model", Compute(device=runtime.device.type))


def test_results_keep_the_order_and_never_hold_the_input(trained, tmp_path, runtime):
    texts = [*INPUTS, "", " - ", "word " * 200]
    results = load(trained, Gates(enabled=False), tmp_path, runtime).paraphrase(texts, n=2)
    assert [result.source for result in results] == texts
    for result in results[:5]:
        assert len({wording(result.source), *(wording(p.text) for p in result.paraphrases)}) == 3
        assert not result.note
    assert [result.paraphrases for result in results[5:]] == [[], [], []]
    assert "no words" in results[5].note
    assert "over 128 tokens" in results[7].note


def test_only_outputs_that_pass_the_gates_are_returned(trained, tmp_path, runtime):
    embedding, entailment = tiny.save_gate_models(tmp_path)
    gates = Gates(True, 0.9, embedding, -1, entailment, 0)
    results = load(trained, gates, tmp_path, runtime).paraphrase(INPUTS)
    pairs = [(result.source, one.text) for result in results for one in result.paraphrases]
    assert pairs
    assert not any(broken_rule(*pair, 0.9) for pair in pairs)
    strict = load(trained, replace(gates, min_entailment=1), tmp_path, runtime)
    [result] = strict.paraphrase(INPUTS[0])
    assert result.paraphrases == []
    assert "for entailment" in result.note


def test_a_folder_that_is_no_model_or_a_newer_one_is_refused(tmp_path):
    with pytest.raises(ConRPGError, match="not a ConRPG model"):
        Paraphraser.load(tmp_path)
    (tmp_path / "conrpg.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ConRPGError, match="newer ConRPG"):
        Paraphraser.load(tmp_path)
