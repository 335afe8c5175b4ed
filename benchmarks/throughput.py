"""How fast this device scores candidates and trains the context LM."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks import harness
from conrpg_models.context_lm import Objective
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.options import Compute, Training, Window
from conrpg_models.scoring.context import ContextScorer
from conrpg_models.training import Examples, train

_CANDIDATES = 4


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--contexts", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=48, help="context tokens a side")
    parser.add_argument("--backward-tokens", type=int, default=16)
    parser.add_argument("--batch-tokens", type=int, default=1600)
    arguments = parser.parse_args()
    runtime = choose_runtime(Compute(precision=arguments.precision))
    window, count = Window(arguments.tokens, arguments.backward_tokens), arguments.contexts
    lm, sentences = harness.model_and_sentences(arguments.random_weights, window)
    contexts = harness.draw_contexts(sentences, count, reach=window.tokens // 8 + 1)
    print(f"{harness.hardware(runtime)}, {runtime.precision}: {window}")

    scorer = ContextScorer(lm, runtime)
    pairs = list(zip(sentences[::2], sentences[1::2], strict=False))[: count * _CANDIDATES // 2]
    homes = contexts * (_CANDIDATES // 2)
    scorer(homes[:2], pairs[:2])
    scoring = harness.rates({"": lambda: scorer(homes, pairs)}, 2 * len(pairs), arguments.repeats)
    print(f"four context features  {harness.summary(scoring[''])} sentences/s")

    examples = lm.examples(contexts, sentences[:count], [Objective.LEFT_TO_RIGHT] * count)
    options = Training(batch_tokens=arguments.batch_tokens, train_embeddings=True, frozen_layers=0)
    data = Examples(count, lambda first, last: examples[first:last])
    if runtime.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    with TemporaryDirectory() as folder:
        runs = [
            train(lm.checkpoint, data, [], options, runtime, 0, Path(folder) / f"{repeat}.pt")
            for repeat in range(arguments.repeats + 1)
        ]
    speeds = [run.tokens / run.seconds for run in runs[1:]]
    print(f"training every weight  {harness.summary(speeds)} tokens/s")
    if runtime.device.type == "cuda":
        print(f"peak memory in training  {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")


if __name__ == "__main__":
    main()
