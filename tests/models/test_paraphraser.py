import json
from dataclasses import replace
from itertools import count, islice

import pytest

from conrpg_models import Paraphraser
from conrpg_models.errors import ConRPGError
from conrpg_models.gates.rules import broken_rule
from conrpg_models.options import Compute, Gates, Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.stored_model import StoredModel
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
    StoredModel(checkpoint, gates).save(folder / "model")
    return Paraphraser.load(folder / "model", Compute(device=runtime.device.type))


@pytest.fixture(scope="module")
def ungated(trained, runtime):
    return Paraphraser(StoredModel(trained, Gates(enabled=False)), runtime)


def test_results_keep_the_order_and_never_hold_the_input(ungated):
    texts = [*INPUTS, "", " - ", "word " * 200]
    results = ungated.paraphrase(texts, n=2)
    assert [result.source for result in results] == texts
    for result in results[:5]:
        assert len({wording(result.source), *(wording(p.text) for p in result.paraphrases)}) == 3
        assert not result.note
    assert [result.paraphrases for result in results[5:]] == [[], [], []]
    assert "no words" in results[5].note
    assert "over 128 tokens" in results[7].note


@pytest.mark.parametrize("checking", ["standard", "thorough"])
def test_only_outputs_that_pass_the_gates_are_returned(trained, tmp_path, runtime, checking):
    gates = Gates(max_overlap=0.9, max_phrase_overlap=0.9, **tiny.gate_settings(tmp_path))
    results = load(trained, gates, tmp_path, runtime).paraphrase(
        INPUTS, checking=checking, min_confidence=0
    )
    pairs = [(result.source, one.text) for result in results for one in result.paraphrases]
    assert pairs
    assert not any(broken_rule(*pair, gates) for pair in pairs)
    strict = load(trained, replace(gates, min_entailment=1), tmp_path, runtime)
    [result] = strict.paraphrase(INPUTS[0], min_confidence=0)
    assert result.paraphrases == []
    assert "for entailment" in result.note
    fussy = load(trained, replace(gates, min_grammar=1000), tmp_path, runtime)
    assert "for grammar" in fussy.paraphrase(INPUTS[0], min_confidence=0)[0].note
    assert fussy.paraphrase(INPUTS[0], checking="fast", min_confidence=0)[0].paraphrases


def test_min_confidence_withholds_the_doubtful_outputs(trained, tmp_path, runtime):
    gates = Gates(max_overlap=0.9, max_phrase_overlap=0.9, **tiny.gate_settings(tmp_path))
    paraphraser = load(trained, gates, tmp_path, runtime)

    def confidences(floor):
        results = paraphraser.paraphrase(INPUTS, 8, min_confidence=floor)
        return sorted(one.confidence for result in results for one in result.paraphrases)

    lowest, *_, highest = confidences(0)
    floor = (lowest * highest) ** 0.5
    assert lowest < floor <= confidences(floor)[0]
    assert "for min_confidence" in paraphraser.paraphrase(INPUTS[0], min_confidence=1)[0].note


def test_kept_terms_come_through(ungated):
    def outputs(**wishes):
        [result] = ungated.paraphrase("The baker buys a red basket today.", 16, **wishes)
        return [one.text for one in result.paraphrases]

    assert not all("red basket" in text for text in outputs())
    assert {text.count("red basket") for text in outputs(keep="Red Basket")} == {1}


def test_a_document_keeps_its_layout_and_names_what_is_unchanged(ungated):
    layout = "# Notes\n\n- {}\n- {}\n\n```\n" + INPUTS[0] + "\n```\n\n" + "word " * 200
    [result] = ungated.paraphrase(layout.format(*INPUTS), n=1)
    alone = [one.paraphrases[0].text for one in ungated.paraphrase(INPUTS[:2], n=1)]
    assert result.paraphrases[0].text == layout.format(*alone)
    assert result.note.startswith("1 of 3 sentences are unchanged")


def test_a_stream_reads_only_a_batch_ahead(ungated):
    read = count()
    endless = (INPUTS[at % 5] for at in read)
    assert [result.source for result in islice(ungated.stream(endless), 300)] == INPUTS * 60
    assert next(read) <= 512


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": [None]}, "Inputs must be text"),
        ({"texts": "Hello.", "n": 0}, "n must be between"),
        ({"texts": "Hello.", "order": "most"}, "order must be one of low, medium, high"),
    ],
)
def test_mistakes_are_explained(ungated, arguments, message):
    with pytest.raises(ConRPGError, match=message):
        ungated.paraphrase(**arguments)


def test_a_model_of_format_1_opens_with_its_own_gates(trained, tmp_path, runtime):
    embedding, entailment = tiny.save_gate_models(tmp_path)
    gates = {"enabled": True, "max_overlap": 0.9, "embedding_model": embedding, "tries": 6}
    gates |= {"min_similarity": -1, "entailment_model": entailment, "min_entailment": 0}
    trained.save(tmp_path / "model")
    stored = {"format": 1, "gates": gates, "cut_at_limit": False}
    (tmp_path / "model" / "conrpg.json").write_text(json.dumps(stored))
    model = StoredModel.load(tmp_path / "model")
    assert model.gates == Gates(**gates, grammar_model=None)
    results = Paraphraser(model, runtime).paraphrase(INPUTS, wording="high", min_confidence=0)
    assert any(result.paraphrases for result in results)


def test_a_folder_that_is_no_model_or_a_newer_one_is_refused(tmp_path):
    with pytest.raises(ConRPGError, match="not a ConRPG model"):
        Paraphraser.load(tmp_path)
    (tmp_path / "conrpg.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ConRPGError, match="newer ConRPG"):
        Paraphraser.load(tmp_path)
