from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from conrpg_models import loss, training
from conrpg_models.batching import length_batches
from conrpg_models.context_lm import Context, ContextLM, Objective
from conrpg_models.errors import ConRPGError
from conrpg_models.network.runtime import Runtime
from conrpg_models.options import Training, Window
from conrpg_models.pair_examples import pair_examples
from conrpg_models.training import Examples, train
from tests import tiny

CPU = Runtime(torch.device("cpu"), "float32")
WHOLE = Training(
    epochs=3,
    batch_tokens=300,
    learning_rate=5e-3,
    dropout=0.1,
    train_embeddings=True,
    frozen_layers=0,
)


def fit(state, options=WHOLE, runtime=CPU, **arguments):
    lm = ContextLM.create(tiny.checkpoint(init_std=0.02), Window(8, 4), seed=0)
    text = tiny.sentences(122)
    contexts = [Context((a,), (b,)) for a, b in zip(text, text[2:], strict=False)]
    examples = lm.examples(contexts, text[1:-1], list(Objective) * 30)
    before = {name: tensor.clone() for name, tensor in lm.checkpoint.model.state_dict().items()}
    data = Examples(100, lambda first, last: examples[first:last])
    history = train(lm.checkpoint, data, examples[100:], options, runtime, 0, state, **arguments)
    return history, before, lm.checkpoint


@given(st.lists(st.integers(1, 50)), st.integers(1, 120))
def test_batches_hold_each_item_once_and_keep_to_the_budget(lengths, budget):
    batches = length_batches(lengths, budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or len(b) * max(lengths[i] for i in b) <= budget for b in batches)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_training_lowers_the_validation_loss(tmp_path, runtime, precision):
    history, *_ = fit(tmp_path / "state.pt", runtime=Runtime(runtime.device, precision))
    assert history.examples == 300
    assert history.validation_loss[-1][1] < history.training_loss[0][1] - 1


def test_frozen_parts_stay_as_they_were(tmp_path):
    options = replace(WHOLE, epochs=1, train_embeddings=False, frozen_layers=1)
    _, before, checkpoint = fit(tmp_path / "state.pt", options)
    after = checkpoint.model.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {".".join(name.split(".")[1:4]) for name in changed} == {
        "encoder.layers.1",
        "decoder.layers.0",
        "decoder.layers.1",
    }
    assert checkpoint.sentence_position_layer == 1


@pytest.mark.parametrize(("stop", "precision"), [(2, "float32"), (11, "bfloat16")])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch, stop, precision):
    monkeypatch.setattr(loss, "_ALWAYS_SAMPLED", 40)
    run = partial(fit, runtime=replace(CPU, precision=precision))
    monkeypatch.setattr(training, "_CHUNK", 40)
    undisturbed, _, expected = run(tmp_path / "whole.pt")
    steps = []

    def interrupt(history):
        steps.append(history.steps)
        if history.steps == stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "state.pt", on_step=interrupt, save_every_seconds=0)
    history, _, resumed = run(tmp_path / "state.pt", on_step=interrupt)
    assert steps == list(range(1, undisturbed.steps + 1))
    assert history.training_loss == undisturbed.training_loss
    torch.testing.assert_close(
        resumed.trained_parameters(), expected.trained_parameters(), atol=0, rtol=0
    )


def test_a_loss_that_is_not_finite_stops_training(tmp_path):
    with pytest.raises(ConRPGError, match="Lower learning_rate"):
        fit(tmp_path / "state.pt", replace(WHOLE, learning_rate=1e30))


def test_keeping_the_best_restores_the_weights_of_the_lowest_validation_loss(tmp_path):
    checkpoint, weights = tiny.checkpoint(init_std=0.02), {}
    # The model learns one target by heart, so its loss on another soon rises.
    seen, unseen = (pair_examples(checkpoint, [("a", text)]) for text in tiny.sentences(2))

    def remember(history):
        weights[history.steps] = checkpoint.model.model.shared.weight.detach().clone()

    data, options = Examples(1, lambda *_: seen), replace(WHOLE, epochs=80, learning_rate=0.02)
    state = tmp_path / "state.pt"
    history = train(checkpoint, data, unseen, options, CPU, 0, state, remember, keep_best=True)
    losses = dict(history.validation_loss)
    assert losses[history.best_step] == min(losses.values()) < losses[history.steps]
    assert torch.equal(checkpoint.model.model.shared.weight, weights[history.best_step])
