"""The one training loop, for every model."""

import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from conrpg_models.batching import length_batches
from conrpg_models.errors import ConRPGError
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Layout, Source, Transformer
from conrpg_models.options import Training

# Examples are held, and sorted by length, this many at a time.
_CHUNK = 20_000
_VALIDATIONS, _VALIDATIONS_TO_KEEP_BEST = 3, 8


@dataclass(frozen=True)
class Example:
    source: Source
    start: Sequence[int]  # read by the decoder, not predicted
    target: Sequence[int]  # with the end token

    def __len__(self) -> int:
        return len(self.source.tokens) + len(self.start) + len(self.target) - 1


@dataclass(frozen=True)
class Examples:
    """Examples in random order, loaded a range at a time."""

    count: int
    load: Callable[[int, int], list[Example]]


@dataclass
class History:
    steps: int = 0
    examples: int = 0
    tokens: int = 0
    seconds: float = 0.0
    # (step, mean loss per target token)
    training_loss: list[tuple[int, float]] = field(default_factory=list)
    validation_loss: list[tuple[int, float]] = field(default_factory=list)

    @property
    def best_step(self) -> int:
        return min(self.validation_loss, key=lambda point: point[1], default=(self.steps,))[0]


def target_logits(network: Transformer, batch: Sequence[Example]) -> Tensor:
    """A row for each target token of the batch."""
    inputs = [[*example.start, *example.target[:-1]] for example in batch]
    layout = Layout([len(row) for row in inputs], network.device)
    causal = torch.ones(layout.width, layout.width, dtype=torch.bool, device=network.device).tril()
    positions = network.packed([range(len(row)) for row in inputs])
    memory = network.encode([example.source for example in batch])
    hidden = network.decode(network.packed(inputs), positions, layout, causal[None, None], memory)
    predicting, end = [], 0
    for example, row in zip(batch, inputs, strict=True):
        end += len(row)
        predicting.append(range(end - len(example.target), end))
    return network.logits(hidden.index_select(0, network.packed(predicting)))


def summed_loss(network: Transformer, batch: Sequence[Example]) -> Tensor:
    targets = network.packed([example.target for example in batch])
    return cross_entropy(target_logits(network, batch).float(), targets, reduction="sum")


def train(
    checkpoint: Checkpoint,
    examples: Examples,
    validation: Sequence[Example],
    options: Training,
    runtime: Runtime,
    seed: int,
    state_file: Path,
    on_step: Callable[[History], None] = lambda history: None,
    save_every_seconds: float = 120,
    keep_best: bool = False,
) -> History:
    """Trains in place. Called again with the same `state_file`, it resumes exactly.

    With `keep_best`, the model ends as it was at its lowest validation loss.
    """
    checkpoint.unfreeze(options.train_embeddings, options.frozen_layers)
    network = Transformer(checkpoint, runtime)
    parameters = checkpoint.trained_parameters()
    optimizer = torch.optim.Adam(parameters.values(), betas=(0.9, options.beta2), fused=True)
    scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.precision == "float16")
    history = History()
    if state_file.exists():
        state = _restore(parameters, state_file)
        optimizer.load_state_dict(state["optimizer"])
        scaler.load_state_dict(state["scaler"])
        history = History(**state["history"])
        del state

    total = examples.count * options.epochs
    validations = _VALIDATIONS_TO_KEEP_BEST if keep_best else _VALIDATIONS
    best_file, saved_at = state_file.with_suffix(".best"), time.monotonic()
    for batch in _batches(examples, options, seed, skip=history.examples):
        began = time.monotonic()
        # Seeded by step, so that dropout is the same after a resume.
        torch.manual_seed(seed * 1_000_003 + history.steps)
        network.dropout = options.dropout
        optimizer.param_groups[0]["lr"] = _learning_rate(options, history, total)
        loss = summed_loss(network, batch) / sum(len(example.target) for example in batch)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0, foreach=True)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if not math.isfinite(value := loss.item()):
            raise ConRPGError(
                f"The training loss became {value} at step {history.steps + 1}. "
                "Lower learning_rate, or set compute.precision=float32."
            )

        validations_due = history.examples * validations // total
        history.steps += 1
        history.examples += len(batch)
        history.tokens += sum(map(len, batch))
        history.seconds += time.monotonic() - began
        history.training_loss.append((history.steps, value))
        if validation and history.examples * validations // total > validations_due:
            history.validation_loss.append((history.steps, _mean_loss(network, validation)))
            if keep_best and history.best_step == history.steps:
                _save({"parameters": parameters}, best_file)
        if time.monotonic() - saved_at >= save_every_seconds:
            state = {
                "parameters": parameters,
                "optimizer": optimizer.state_dict(),
                "scaler": scaler.state_dict(),
                "history": vars(history),
            }
            _save(state, state_file)
            saved_at = time.monotonic()
        on_step(history)
    if keep_best and history.best_step != history.steps:
        _restore(parameters, best_file)
    return history


def _save(state: dict[str, Any], path: Path) -> None:
    unfinished = path.with_suffix(".tmp")
    torch.save(state, unfinished)
    unfinished.replace(path)


def _restore(parameters: Mapping[str, Tensor], path: Path) -> dict[str, Any]:
    state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    for name, parameter in parameters.items():
        parameter.data.copy_(state["parameters"][name])
    return state


def _learning_rate(options: Training, history: History, total: int) -> float:
    rise = min(1.0, (history.steps + 1) / max(options.warmup_steps, 1))
    fall = 1 - history.examples / total if options.decay else 1.0
    return options.learning_rate * rise * fall


def _batches(
    examples: Examples, options: Training, seed: int, skip: int
) -> Iterator[list[Example]]:
    """Every epoch's batches, less those that hold the first `skip` examples."""
    for epoch in range(options.epochs):
        for first in range(0, examples.count, _CHUNK):
            last = min(first + _CHUNK, examples.count)
            if skip >= last - first:
                skip -= last - first
                continue
            shuffle = random.Random(f"{seed}/{epoch}/{first}").shuffle
            chunk = list(examples.load(first, last))
            shuffle(chunk)
            batches = length_batches([len(example) for example in chunk], options.batch_tokens)
            shuffle(batches)
            for batch in batches:
                if skip > 0:
                    skip -= len(batch)
                else:
                    yield [chunk[index] for index in batch]


@torch.no_grad()
def _mean_loss(network: Transformer, examples: Sequence[Example]) -> float:
    network.dropout = 0.0
    # The output layer takes far more memory per token than an inference batch allows for.
    budget = min(network.runtime.batch_tokens, 16_384)
    batches = length_batches([len(example) for example in examples], budget)
    total = sum(summed_loss(network, [examples[i] for i in batch]).item() for batch in batches)
    return total / sum(len(example.target) for example in examples)
