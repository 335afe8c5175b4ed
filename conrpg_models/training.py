"""The one training loop, for every model."""

import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from conrpg_models import replicas
from conrpg_models.batching import length_batches, map_in_batches
from conrpg_models.errors import ConRPGError
from conrpg_models.loss import Example, sampled_loss, summed_loss
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.optimizer import Optimizer
from conrpg_models.options import Training

# Examples are held, and sorted by length, this many at a time.
_CHUNK = 20_000
_VALIDATIONS, _VALIDATIONS_TO_KEEP_BEST = 3, 8
# Reading a loss makes a GPU wait, so there the losses of this many steps are read together.
_UNREAD_LOSSES = 32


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

    With `keep_best`, the model ends as it was at its lowest validation loss. In a group of
    torch.distributed, the processes share each batch, and only the first validates and saves.
    """
    checkpoint.unfreeze(options.train_embeddings, options.frozen_layers)
    total = examples.count * options.epochs
    validations = _VALIDATIONS_TO_KEEP_BEST if keep_best else _VALIDATIONS
    best_file, saved_at = state_file.with_suffix(".best"), time.monotonic()
    history, unread = History(), list[Tensor]()
    network, is_first = Transformer(checkpoint, runtime), replicas.place()[0] == 0
    with closing(Optimizer(checkpoint.trained_parameters(), options.beta2, runtime)) as optimizer:
        if state_file.exists():
            optimizer.restore(state := _load(state_file))
            history = History(**state["history"])
            del state
        gradients = _Gradients(network, optimizer, options)
        for batch in _batches(examples, options, seed, skip=history.examples):
            began = time.monotonic()
            # Seeded by step, so that dropout and sampling are the same after a resume.
            unread.append(gradients.compute(batch, seed * 1_000_003 + history.steps))
            optimizer.step(_learning_rate(options, history, total))

            validated = history.examples * validations // total
            history.steps += 1
            history.examples += len(batch)
            history.tokens += sum(map(len, batch))
            must_validate = history.examples * validations // total > validated
            must_save = is_first and time.monotonic() - saved_at >= save_every_seconds
            if must_validate or must_save or unread[0].is_cpu or len(unread) == _UNREAD_LOSSES:
                _record_losses(history, torch.stack(unread).tolist())
                unread.clear()
            history.seconds += time.monotonic() - began
            if is_first and validation and must_validate:
                history.validation_loss.append((history.steps, mean_loss(network, validation)))
                if keep_best and history.best_step == history.steps:
                    _save({"parameters": optimizer.weights}, best_file)
            if must_save:
                _save({**optimizer.state(), "history": vars(history)}, state_file)
                saved_at = time.monotonic()
            on_step(history)
        if is_first and keep_best and history.best_step != history.steps:
            optimizer.restore_weights(_load(best_file)["parameters"])
    return history


class _Gradients:
    """After a GPU runs out of memory, batches go in more parts, whose gradients add up."""

    def __init__(self, network: Transformer, optimizer: Optimizer, options: Training) -> None:
        self._network, self._optimizer, self._options = network, optimizer, options
        self._parts = 1

    def compute(self, batch: list[Example], seed: int) -> Tensor:
        """Returns the mean loss of a target token."""
        (rank, size), targets = replicas.place(), sum(len(example.target) for example in batch)
        own = batch[rank::size]
        while True:
            try:
                loss = self._in_parts(own, targets, seed + (rank << 52))
                break
            except torch.OutOfMemoryError:
                if self._parts >= len(own):
                    raise
                self._parts *= 2
                self._optimizer.forget_gradients()
        return replicas.add_up(self._optimizer.parameters, loss) if size > 1 else loss

    def _in_parts(self, batch: list[Example], targets: int, seed: int) -> Tensor:
        torch.manual_seed(seed)
        network, random = self._network, np.random.default_rng(seed)
        network.dropout = self._options.dropout
        total = torch.zeros((), device=network.device)
        for first in range(min(self._parts, len(batch))):
            part = batch[first :: self._parts]
            if self._options.sampled_loss:
                loss = sampled_loss(network, part, random) / targets
            else:
                loss = summed_loss(network, part) / targets
            self._optimizer.backward(loss)
            total += loss.detach()
        return total


def _record_losses(history: History, latest: list[float]) -> None:
    for step, loss in enumerate(latest, start=history.steps - len(latest) + 1):
        if not math.isfinite(loss):
            raise ConRPGError(
                f"The training loss became {loss} at step {step}. "
                "Lower learning_rate, or set compute.precision=float32."
            )
        history.training_loss.append((step, loss))


def _save(state: dict[str, Any], path: Path) -> None:
    unfinished = path.with_suffix(".tmp")
    try:
        # Given a path, torch would not say that the disk is full.
        with unfinished.open("wb") as stream:
            torch.save(state, stream)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _load(path: Path) -> dict[str, Any]:
    return dict(torch.load(path, map_location="cpu", weights_only=True))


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
def mean_loss(network: Transformer, examples: Sequence[Example]) -> float:
    """The exact loss of a target token."""
    network.dropout = 0.0
    # The output layer takes far more memory per token than an inference batch allows for.
    budget = min(network.runtime.batch_tokens, 16_384)

    def shares(batch: list[Example]) -> list[float]:
        return [summed_loss(network, batch).item() / len(batch)] * len(batch)

    total = sum(map_in_batches(shares, examples, list(map(len, examples)), budget))
    return total / sum(len(example.target) for example in examples)
