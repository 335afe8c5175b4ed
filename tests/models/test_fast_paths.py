"""Each shortcut against its plain twin."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from conrpg_models import decoding, loss, optimizer, training
from conrpg_models.batching import map_in_batches
from conrpg_models.decoding import Decoder
from conrpg_models.network import attention, fusion, linear
from conrpg_models.network.output import BLOCK
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.options import Decoding
from conrpg_models.pair_examples import pair_examples
from tests import tiny
from tests.models import plain
from tests.models.test_network import PAIRS, needs_int8
from tests.models.test_training import WHOLE, fit

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def gradient(value, checkpoint):
    parts = torch.autograd.grad(value, list(checkpoint.trained_parameters().values()))
    return torch.cat([part.flatten() for part in parts])


def error(found, exact):
    return ((found - exact).norm() / exact.norm()).item()


@given(st.integers(1, 20), st.integers(1, 70), st.integers(0, 2**31))
def test_the_search_by_blocks_finds_the_largest_logits(blocks, count, seed):
    logits = torch.randn(2, 3, blocks * BLOCK, generator=torch.Generator().manual_seed(seed))
    logits = logits.round(decimals=1).masked_fill(logits < 1, float("-inf"))
    values, columns = decoding._largest(logits, count)
    assert torch.equal(values, logits.topk(min(count, blocks * BLOCK)).values)
    assert torch.equal(values, logits.gather(-1, columns))
    assert (columns.sort().values.diff() > 0).all()


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_gradients_stay_close(runtime, precision, monkeypatch):
    # So that this small batch takes a CPU's chunked attention, and a GPU's compiled kernels.
    monkeypatch.setattr(attention, "_SCORES_IN_CACHE", 100)
    monkeypatch.setattr(fusion, "_FEWEST_ELEMENTS", 0 if precision == "bfloat16" else 2**30)
    checkpoint = tiny.checkpoint()
    checkpoint.unfreeze(embeddings=True, frozen_layers=0)
    examples = pair_examples(checkpoint, PAIRS)
    exact, half = (
        gradient(loss.summed_loss(Transformer(checkpoint, one), examples), checkpoint)
        for one in (runtime, replace(runtime, precision=precision))
    )
    assert error(half, exact) < 0.05


def test_beams_in_half_precision_carry_their_true_probabilities(runtime):
    checkpoint = tiny.checkpoint()
    network = Transformer(checkpoint, replace(runtime, precision="bfloat16"))
    examples, end = pair_examples(checkpoint, PAIRS), checkpoint.vocabulary.end
    found = Decoder(network).search(
        [one.source for one in examples], checkpoint.start, Decoding(5, 1, 3, 14, True)
    )
    assert [len(outputs) for outputs in found] == [5] * len(examples)
    for example, outputs in zip(examples, found, strict=True):
        for one in outputs:
            exact = plain.mean_log_probability(
                checkpoint, replace(example, target=[*one.tokens, end])
            )
            assert one.log_probability / (len(one.tokens) + 1) == pytest.approx(exact, abs=0.05)


@needs_int8
@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("has_vnni", sorted({False, linear.has_vnni()}))
def test_every_int8_kernel_stays_close_to_float32(rows, has_vnni, monkeypatch):
    monkeypatch.setattr(linear, "has_vnni", lambda: has_vnni)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(48, 96), torch.randn(48), torch.randn(rows, 96)
    inputs[0] = 0
    found = linear.Int8Linear(weight, bias)(inputs)
    assert torch.equal(found[0], bias)
    assert error(found, inputs @ weight.T + bias) < 0.02


def test_the_sampled_loss_averages_to_the_exact_one(runtime, monkeypatch):
    monkeypatch.setattr(loss, "_ALWAYS_SAMPLED", 40)
    checkpoint = tiny.checkpoint()
    checkpoint.unfreeze(embeddings=True, frozen_layers=0)
    network, examples = Transformer(checkpoint, runtime), pair_examples(checkpoint, PAIRS[:2])
    random = np.random.default_rng(0)
    samples = torch.stack([loss.sampled_loss(network, examples, random) for _ in range(200)])
    exact = loss.summed_loss(network, examples)
    assert samples.std() > 0
    assert samples.mean().item() == pytest.approx(exact.item(), rel=0.005)
    assert error(gradient(samples.mean(), checkpoint), gradient(exact, checkpoint)) < 0.05


def test_batches_shrink_after_running_out_of_memory():
    def double(batch):
        if sum(batch) > 30:
            raise torch.OutOfMemoryError
        return [2 * item for item in batch]

    items = [*range(20, 0, -1)]
    assert map_in_batches(double, items, items, 1000) == [2 * item for item in items]
    with pytest.raises(torch.OutOfMemoryError):
        map_in_batches(double, [1, 31], [1, 31], 1000)


def test_training_in_parts_after_running_out_of_memory_learns_the_same(tmp_path, monkeypatch):
    options = replace(WHOLE, epochs=1, dropout=0, sampled_loss=False)
    whole, *_ = fit(tmp_path / "whole.pt", options)

    def in_little_memory(network, batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return loss.summed_loss(network, batch)

    monkeypatch.setattr(training, "summed_loss", in_little_memory)
    in_parts, *_ = fit(tmp_path / "parts.pt", options)
    assert dict(in_parts.training_loss) == pytest.approx(dict(whole.training_loss), rel=1e-3)


@needs_cuda
def test_a_gpu_that_really_runs_out_of_memory_still_decodes():
    checkpoint = tiny.checkpoint()
    decoder = Decoder(Transformer(checkpoint, Runtime(torch.device("cuda"), "float32")))
    sources = [one.source for one in pair_examples(checkpoint, PAIRS)] * 200

    def best():
        found = decoder.search(sources, checkpoint.start, Decoding(16, 1, 3, 6, True))
        return [outputs[0].tokens for outputs in found]

    expected = best()
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    allowed = torch.cuda.memory_reserved() + 60 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert best() == expected
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


def test_updating_a_group_at_a_time_equals_plain_clipped_adam(runtime, monkeypatch):
    monkeypatch.setattr(optimizer, "_WEIGHTS_IN_CACHE", 3000)
    ours, theirs = (tiny.checkpoint().model.to(runtime.device).requires_grad_() for _ in range(2))
    in_bfloat16 = replace(runtime, precision="bfloat16")
    grouped = optimizer.Optimizer(dict(ours.named_parameters()), 0.98, in_bfloat16)
    adam = torch.optim.Adam(theirs.parameters(), lr=0.01, betas=(0.9, 0.98))
    for size in (5, 0.001, 1):  # only the second is too small to be clipped
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = size * torch.randn_like(one)
            other.grad = one.grad.float().clone()
        grouped.step(0.01)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        adam.step()
    assert {one.dtype for one in ours.parameters()} == {torch.bfloat16, torch.float32}
    expected = list(theirs.parameters())
    torch.testing.assert_close(
        [p.float() for p in ours.parameters()], expected, atol=1e-4, rtol=0.01
    )
    grouped.close()
    torch.testing.assert_close(list(ours.parameters()), expected, atol=1e-4, rtol=0)
