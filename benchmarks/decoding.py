"""Candidate decoding against transformers' generate: the same weights, precision and steps."""

import copy
from functools import partial
from statistics import median
from typing import Any

import torch
from transformers import GenerationConfig

from benchmarks import harness
from conrpg_models.context_lm import Objective
from conrpg_models.network.linear import Int8Linear
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.options import Compute, Decoding, Window
from conrpg_models.sources.gap import CandidateGenerator

_STEPS = 24
_SHORTLIST = 10_000  # candidates.shortlist, by default


def _peer(model: Any, runtime: Runtime, beams: int) -> Any:
    peer = copy.deepcopy(model).to(runtime.device, runtime.dtype)
    if runtime.precision == "int8":
        # transformers has no int8 of its own on a CPU, so it is given the same kernels.
        for path, layer in list(peer.named_modules()):
            if isinstance(layer, torch.nn.Linear):
                bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.data
                peer.set_submodule(path, Int8Linear(layer.weight.data, bias))
    peer.generation_config = GenerationConfig(
        num_beams=beams,
        num_return_sequences=beams,
        min_new_tokens=_STEPS,
        max_new_tokens=_STEPS,
        eos_token_id=peer.config.eos_token_id,
        pad_token_id=peer.config.pad_token_id,
        decoder_start_token_id=peer.config.decoder_start_token_id,
    )
    return peer


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--beams", type=int, default=8)
    parser.add_argument("--contexts", type=int)
    arguments = parser.parse_args()
    runtime = choose_runtime(Compute(precision=arguments.precision))
    on_cpu = runtime.device.type == "cpu"
    count = arguments.contexts or (32 if on_cpu else 1024)

    window = Window(tokens=(arguments.tokens - 2) // 2)
    lm, sentences = harness.model_and_sentences(arguments.random_weights, window)
    contexts = harness.draw_contexts(sentences, count, reach=window.tokens // 4)
    peer = _peer(lm.checkpoint.model, runtime, arguments.beams)
    tokens = {"input_ids": [list(lm.gap_source(sides).tokens) for sides in lm.sides(contexts)]}
    padded = lm.checkpoint.vocabulary.tokenizer.pad(tokens, return_tensors="pt").to(runtime.device)
    start = torch.tensor([lm.start(Objective.LEFT_TO_RIGHT)], device=runtime.device)

    def generate(batch: int, total: int = count) -> None:
        for first in range(0, total, batch):
            inputs = {name: rows[first : first + batch] for name, rows in padded.items()}
            peer.generate(**inputs, decoder_input_ids=start.repeat(len(inputs["input_ids"]), 1))

    sizes = [size for size in ([4, 8, 16, 32] if on_cpu else [64, 128, 256, 512]) if size <= count]
    for size in sizes[: 1 if on_cpu else None]:
        generate(size, size)
    best = min(sizes, key=lambda size: harness.seconds(partial(generate, size, size)) / size)

    # The end token is a step too.
    options = Decoding(arguments.beams, min_tokens=_STEPS - 1, max_tokens=_STEPS - 1)
    contenders = {f"generate, {runtime.precision}, batch {best}": partial(generate, best)}
    for shortlist in (0, _SHORTLIST):
        ours = CandidateGenerator(lm, runtime, options, shortlist)
        ours(contexts[:2] if on_cpu else contexts)
        words = "shortlist" if shortlist else "whole vocabulary"
        contenders[f"ConRPG, {runtime.precision}, {words}"] = partial(ours, contexts)

    measured = harness.rates(contenders, count, arguments.repeats)
    baseline = median(next(iter(measured.values())))
    width = padded["input_ids"].shape[1]
    print(
        f"{harness.hardware(runtime)}: {width} tokens in, {arguments.beams} beams, {_STEPS} steps"
    )
    for name, values in measured.items():
        print(f"{name:40} {harness.summary(values)} contexts/s  {median(values) / baseline:.2f}x")


if __name__ == "__main__":
    main()
