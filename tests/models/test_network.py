import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig

from conrpg_models.errors import ConRPGError
from conrpg_models.loss import summed_loss
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.linear import Int8Linear
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.options import Compute
from conrpg_models.pair_examples import pair_examples
from conrpg_models.scoring.likelihood import mean_log_probabilities
from tests import tiny
from tests.models import plain

VOCABULARY = tiny.vocabulary()
PAIRS = list(zip(tiny.sentences(6, 1), tiny.sentences(6, 2), strict=True))
needs_int8 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2"
)


@pytest.mark.parametrize("family", ["bart", "mbart"])
def test_the_loss_and_its_gradients_equal_those_of_transformers(family, runtime):
    checkpoint = tiny.checkpoint(family)
    checkpoint.unfreeze(embeddings=True, frozen_layers=0)
    examples = pair_examples(checkpoint, PAIRS)
    parameters = list(checkpoint.trained_parameters().values())
    ours = summed_loss(Transformer(checkpoint, runtime), examples)
    theirs = 0
    for example in examples:
        source, read, labels = (
            torch.tensor([row], device=runtime.device)
            for row in (
                example.source.tokens,
                [*example.start, *example.target[:-1]],
                [-100, *example.target],
            )
        )
        output = checkpoint.model(source, decoder_input_ids=read, labels=labels)
        theirs += output.loss * len(example.target)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    gradients = [torch.autograd.grad(loss, parameters) for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("precision", ["bfloat16", pytest.param("int8", marks=needs_int8)])
def test_lower_precision_stays_close(precision, runtime):
    device = torch.device("cpu") if precision == "int8" else runtime.device
    checkpoint = tiny.checkpoint()
    examples = pair_examples(checkpoint, PAIRS)
    scores = mean_log_probabilities(Transformer(checkpoint, Runtime(device, precision)), examples)
    exact = [plain.mean_log_probability(checkpoint, example) for example in examples]
    assert scores == pytest.approx(exact, abs=0.05)


@needs_int8
@pytest.mark.parametrize("copies", [1, 20])  # few rows and many take different kernels
def test_int8_neither_saturates_nor_mixes_rows(copies):
    layer = Int8Linear(torch.ones(8, 64), torch.zeros(8))
    rows = torch.tensor([1.0, -1.0, 1000.0, 0.0])[:, None].repeat(copies, 64)
    torch.testing.assert_close(layer(rows), rows[:, :8] * 64)


@given(st.text().map(str.strip) | st.sampled_from(["Zoë {x} 東京", "a <mask> and </s> b"]))
def test_text_survives_tokenizing_and_never_becomes_a_special_token(text):
    [tokens] = VOCABULARY.encode([text])
    assert not VOCABULARY.special & set(tokens)
    assert VOCABULARY.decode([tokens]) == [text]


def test_a_model_of_another_family_or_none_is_refused(tmp_path):
    with pytest.raises(ConRPGError, match="Cannot load the model"):
        Checkpoint.load(tmp_path)
    BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ConRPGError, match="is a bert model"):
        Checkpoint.load(tmp_path)


def test_a_cached_model_loads_without_asking_the_hub(tmp_path, monkeypatch):
    cached, commit = tmp_path / "models--owner--tiny", "a" * 40
    tiny.checkpoint().save(cached / "snapshots" / commit)
    (cached / "snapshots" / commit / "tokenizer_config.json").unlink()  # as in bart-base
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("it went online"))
    assert Checkpoint.load("owner/tiny").vocabulary.size >= VOCABULARY.size


def test_a_program_that_uses_only_the_models_sends_no_telemetry():
    program = (
        "from huggingface_hub import constants; import conrpg_models.network.hub;"
        "print(constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    switches = {"HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK"}
    plain_shell = {name: value for name, value in os.environ.items() if name not in switches}
    shown = subprocess.check_output([sys.executable, "-c", program], env=plain_shell, text=True)
    assert shown == "True\n"


def test_pickled_weights_are_refused(tmp_path):
    checkpoint = tiny.checkpoint()
    checkpoint.save(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(checkpoint.model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(ConRPGError, match="safetensors"):
        Checkpoint.load(tmp_path)


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="needs a missing device")
def test_a_missing_device_is_named():
    with pytest.raises(ConRPGError, match="no such device"):
        choose_runtime(Compute(device="mps"))


def test_the_models_import_no_data_engineering():
    program = """
import importlib, pkgutil, sys, conrpg_models
for module in pkgutil.walk_packages(conrpg_models.__path__, "conrpg_models."):
    importlib.import_module(module.name)
print({"dagster", "duckdb", "mlflow", "great_expectations", "conrpg_assets"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
