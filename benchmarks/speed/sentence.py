"""One sentence at a time through `Paraphraser`, with the model loaded and the gates off."""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.harness import timed
from benchmarks.speed.generate import Generate
from benchmarks.speed.workload import OURS, Case, Workload, fastest
from conrpg_models import Paraphraser
from conrpg_models.options import SHORTLIST, Decoding, Gates, Window
from conrpg_models.sources.rewriter import length_limits
from conrpg_models.stored_model import StoredModel

_BEAMS = 6  # what `paraphrase` uses by default


def cases(workload: Workload) -> Iterator[Case]:
    checkpoint, runtime = workload.backbone(), workload.runtime
    vocabulary = checkpoint.vocabulary
    _, sentences = workload.gaps(6 if workload.quick else 16, Window())
    # As large as a laptop model's, which adds its training targets' tokens.
    model = StoredModel(checkpoint, Gates(enabled=False), shortlist=[*range(SHORTLIST * 3 // 2)])
    paraphraser = Paraphraser(model, runtime)

    def theirs(generate: Generate, texts: list[str]) -> None:
        for text in texts:
            [tokens] = vocabulary.encode([text])
            options = Decoding(_BEAMS, 0, *length_limits(len(tokens)))
            generate([vocabulary.frame(tokens)], checkpoint.start, options, 1)

    peers = {
        f"transformers, {dtype}": Generate(checkpoint, runtime.device, dtype)
        for dtype in (torch.float32, runtime.dtype)
    }
    peer, _ = fastest({k: timed(partial(theirs, v, sentences[:2]), 2) for k, v in peers.items()})
    contenders = {
        OURS: timed(lambda: [paraphraser.paraphrase(text) for text in sentences], len(sentences)),
        peer: timed(partial(theirs, peers[peer], sentences), len(sentences)),
    }
    yield Case(f"{_BEAMS} beams", "sentences", contenders, peer)
