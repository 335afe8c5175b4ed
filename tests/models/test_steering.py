import pytest
import torch

from conrpg_models.controls import Levels, add_controls, start_for
from conrpg_models.copying import add_bias, bias_table, copy_bias
from conrpg_models.english import stem
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Gates, Training
from conrpg_models.pair_examples import pair_examples
from conrpg_models.sources.rewriter import Rewriter, Search
from conrpg_models.stored_model import StoredModel
from conrpg_models.training import Examples, train
from conrpg_models.words import WORD
from tests import tiny


def word_biases(text, previous, **options):
    """With a token for each distinct word: what each gets after the word `previous`."""
    found = list(WORD.finditer(text))
    ids = {word: at for at, word in enumerate(dict.fromkeys(match[0] for match in found))}
    bias = copy_bias(text, [ids[m[0]] for m in found], [m.span() for m in found], 2.0, **options)
    table = bias_table([bias], torch.device("cpu"))
    logits = add_bias(torch.zeros(1, 1, len(ids)), torch.tensor([[ids[previous]]]), table)
    return dict(zip(ids, logits.flatten().tolist(), strict=True))


def test_only_content_words_are_discouraged_everywhere():
    biases = word_biases("the cat did not see two cat toys of Anna", previous="Anna")
    assert biases == {
        **dict.fromkeys(["the", "did", "not", "two", "of"], 0),
        **dict.fromkeys(["cat", "see", "toys"], -2),
        "Anna": 1,
    }


def test_a_kept_term_that_has_begun_is_pressed_to_go_on():
    text, terms = "use your gift card today", ["gift card"]
    assert word_biases(text, "gift", terms=terms)["card"] > 0
    assert word_biases(text, "today", terms=terms)["card"] == 0
    assert word_biases(text, "gift")["card"] < 0


@pytest.mark.parametrize(
    "forms", ["study studies studied", "sit sits sitting", "use uses used using", "glass glasses"]
)
def test_inflections_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def variants(sentence):
    *rest, last = sentence.rstrip(".").split()
    return {"low": sentence, "high": " ".join([last, *rest]) + "."}


def test_a_model_learns_the_levels_from_its_pairs(tmp_path):
    checkpoint, runtime = tiny.checkpoint(init_std=0.05), Runtime(torch.device("cpu"), "float32")
    sentences = [text for text in tiny.sentences(3000) if text.endswith("today.")]
    # A fifth of the pairs move a word, so they alone are of a high order.
    pairs = [(s, variants(s)["low" if at % 5 else "high"]) for at, s in enumerate(sentences)]
    add_controls(checkpoint, 0)
    levels = Levels(pairs)
    assert [levels(pair)[1] for pair in pairs[:2]] == ["high", "low"]
    examples = pair_examples(checkpoint, pairs, levels)
    options = Training(
        epochs=4, batch_tokens=400, learning_rate=5e-3, train_embeddings=True, frozen_layers=0
    )
    data = Examples(len(examples), lambda first, last: examples[first:last])
    train(checkpoint, data, [], options, runtime, 0, tmp_path / "state.pt")
    checkpoint.save(tmp_path / "model")

    loaded = Checkpoint.load(tmp_path / "model")
    assert start_for(loaded, "medium", "medium") == loaded.start
    rewrite = Rewriter(StoredModel(loaded, Gates(enabled=False)), runtime)
    for order in ("low", "high"):
        outputs = rewrite(sentences[:5], Search(2, 0, "low", order))
        assert [ones[0].text.startswith("today") for ones in outputs] == [order == "high"] * 5
