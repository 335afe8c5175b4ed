"""Real tokens a second, over the same examples and to the same validation loss."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch

from benchmarks.harness import now, timed
from benchmarks.speed.trainer import train_with_trainer
from benchmarks.speed.workload import OURS, Case, Workload
from conrpg_models.baselines.corruption import without_stop_words
from conrpg_models.context_lm import Objective
from conrpg_models.loss import Example
from conrpg_models.network.checkpoint import Checkpoint
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.options import Training, Window
from conrpg_models.pair_examples import pair_examples
from conrpg_models.training import Examples, History, mean_loss, train

_VALIDATION = 64
# Our validation loss may be this much over the peer's.
_SAME_LOSS = 1.02
# The sizes of the laptop and the gpu profile.
_ON_CPU = {
    "context LM": Training(batch_tokens=1400),
    "paraphraser": Training(batch_tokens=900, frozen_layers=4),
}
_WHOLE = Training(dropout=0.1, train_embeddings=True, frozen_layers=0, sampled_loss=False)
_ON_GPU = {
    "context LM": replace(_WHOLE, batch_tokens=24_000),
    "paraphraser": replace(_WHOLE, batch_tokens=8_000),
}


def cases(workload: Workload) -> Iterator[Case]:
    steps = 20 if workload.on_gpu else 5 if workload.quick else 8
    for name, options in (_ON_GPU if workload.on_gpu else _ON_CPU).items():
        options = replace(options, warmup_steps=2)
        window = Window(400, 128) if workload.on_gpu else Window()
        typical = 2 * window.tokens + 20 if name == "context LM" else 28
        count = steps * options.batch_tokens // typical + _VALIDATION
        contexts, sentences = workload.gaps(count, window)
        if name == "context LM":
            lm = workload.lm(window)
            start = lm.checkpoint
            examples = lm.examples(contexts, sentences, [Objective.LEFT_TO_RIGHT] * count)
        else:
            start = workload.backbone()
            examples = pair_examples(start, [(without_stop_words(s), s) for s in sentences])
        yield _case(name, workload, start, examples, options)


def _case(
    name: str, workload: Workload, start: Checkpoint, examples: list[Example], options: Training
) -> Case:
    runtime, case = workload.runtime, Case(name, "tokens", {})
    validation, examples = examples[:_VALIDATION], examples[_VALIDATION:]
    losses = case.notes["validation loss"] = {}
    tokens = sum(map(len, examples))
    batch_size = math.ceil(len(examples) / math.ceil(tokens / options.batch_tokens))

    def note_loss(label: str, checkpoint: Checkpoint) -> None:
        if label not in losses:
            checkpoint.model.requires_grad_(False)
            unquantized = replace(runtime, precision=str(runtime.dtype).removeprefix("torch."))
            losses[label] = round(mean_loss(Transformer(checkpoint, unquantized), validation), 3)

    def ours(label: str, runtime: Runtime) -> float:
        checkpoint, marks = copy.deepcopy(start), []

        def on_step(history: History) -> None:
            if history.steps == 1 or history.examples == len(examples):
                marks.append((history.tokens, now()))

        data = Examples(len(examples), lambda first, last: examples[first:last])
        state = workload.folder / "state.pt"
        train(checkpoint, data, [], options, runtime, 0, state, on_step, math.inf)
        note_loss(label, checkpoint)
        rate = (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])
        if workload.on_gpu:
            share = rate / tokens * _operations(start, examples) / _product_rate(runtime)
            case.notes.setdefault("share of the card's rate", []).append(round(share, 3))
        return rate

    def theirs(size: int) -> float:
        checkpoint = copy.deepcopy(start)
        rate = train_with_trainer(checkpoint, examples, options, runtime, size, workload.folder)
        note_loss(f"Seq2SeqTrainer, batch {size}", checkpoint)
        return rate

    case.contenders[OURS] = partial(ours, OURS, runtime)
    if workload.on_gpu:
        ours(OURS, runtime)  # compiles
        case.notes["share of the card's rate"].clear()
    if workload.against_float32:
        case.peer = f"{OURS} in float32"
        case.contenders[case.peer] = partial(ours, case.peer, replace(runtime, precision="float32"))
        return case
    case.peer = f"Seq2SeqTrainer, batch {batch_size}"
    case.contenders[case.peer] = partial(theirs, batch_size)
    if not (workload.quick or workload.on_gpu):
        # Fewer, larger steps are faster, but end at a higher loss.
        case.contenders[f"Seq2SeqTrainer, batch {2 * batch_size}"] = partial(theirs, 2 * batch_size)
    case.is_fair = lambda: losses[OURS] <= _SAME_LOSS * losses[case.peer]
    return case


def _operations(checkpoint: Checkpoint, examples: list[Example]) -> float:
    """In the matrix products that training every weight needs: no padding, nothing recomputed."""
    config = checkpoint.model.config
    width, products = config.d_model, 0.0
    for example in examples:
        source = len(example.source.tokens)
        read = len(example) - source
        encoder = source * (4 * width + 2 * config.encoder_ffn_dim + 2 * source)
        decoder = read * (6 * width + 2 * config.decoder_ffn_dim + read + 2 * source)
        products += config.encoder_layers * encoder
        products += config.decoder_layers * (decoder + 2 * width * source)
        products += len(example.target) * config.vocab_size
    # A product is two operations, and the backward pass is twice the forward.
    return 6 * width * products


def _product_rate(runtime: Runtime) -> float:
    size, repeats = 8192, 20
    square = torch.randn(size, size, dtype=runtime.dtype, device=runtime.device)
    rate = timed(lambda: [square @ square for _ in range(repeats)], 2 * size**3 * repeats)
    return max(rate(), rate())
