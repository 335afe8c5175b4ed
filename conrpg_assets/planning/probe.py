"""This machine's speed, from a few seconds of the real code on one small layer."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from transformers import AutoConfig

from conrpg_models.loss import Example, summed_loss
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.hub import load_pretrained
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Source, Transformer
from conrpg_models.network.vocabulary import train_vocabulary
from conrpg_models.options import Backbone

_SHAPE = Backbone(None, layers=1, heads=12, width=768, feed_forward=3072, vocabulary=300)
_SECONDS = 3


@dataclass(frozen=True)
class Speed:
    """Tokens times weights, in a second."""

    inference: float
    training: float


@dataclass(frozen=True)
class Size:
    """Weights in a stack of layers, and in the embeddings."""

    layers: int
    width: int
    feed_forward: int
    vocabulary: int

    @property
    def stack(self) -> int:
        return self.layers * self.width * (4 * self.width + 2 * self.feed_forward)

    @property
    def decoder(self) -> int:
        return self.stack + self.layers * 2 * self.width**2

    @property
    def embeddings(self) -> int:
        return self.vocabulary * self.width


def size_of(model: str | Backbone) -> Size:
    """Only the model's configuration is fetched."""
    if isinstance(model, Backbone):
        if not model.checkpoint:
            return Size(model.layers, model.width, model.feed_forward, model.vocabulary)
        model = model.checkpoint
    config = load_pretrained(AutoConfig, model).to_dict()

    def field(*names: str) -> int:
        return int(next((config[name] for name in names if name in config), 0))

    return Size(
        field("encoder_layers", "num_hidden_layers", "n_layer"),
        width := field("d_model", "hidden_size", "n_embd"),
        field("encoder_ffn_dim", "intermediate_size") or 4 * width,
        field("vocab_size"),
    )


def probe(runtime: Runtime) -> Speed:
    checkpoint = Checkpoint.from_scratch(_SHAPE, train_vocabulary(["a"], _SHAPE.vocabulary), 0)
    example = Example(Source([5] * 16), checkpoint.start, [5] * 16)
    batch = [example] * (runtime.batch_tokens // 2 // len(example))
    work = len(batch) * len(example) * size_of(_SHAPE).stack
    checkpoint.model.requires_grad_(False)
    frozen = Transformer(checkpoint, runtime)
    inference = _rate(lambda: summed_loss(frozen, batch).item())
    checkpoint.unfreeze(False, 0)
    network = Transformer(checkpoint, runtime)

    def step() -> float:
        (loss := summed_loss(network, batch)).backward()
        return loss.item()

    with torch.enable_grad():
        return Speed(work * inference, work * _rate(step))


def _rate(work: Callable[[], float]) -> float:
    work()
    began, calls = time.monotonic(), 0
    while (seconds := time.monotonic() - began) < _SECONDS:
        work()
        calls += 1
    return calls / seconds
