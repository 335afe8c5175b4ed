"""The product's default code paths against the fastest peers, side by side."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import fresh_process, hardware
from benchmarks.speed.racing import mean_ratio, prepare, report
from benchmarks.speed.workload import Workload
from conrpg_models.network.runtime import choose_runtime

_TENSOR_WORK = ["decode", "score", "train"]
_WORK = [*_TENSOR_WORK, "ingest", "sentence", "stages"]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_WORK)
    parser.add_argument("--quick", action="store_true", help="fewer cases, and no memory")
    parser.add_argument("--json", action="store_true", help="end with the mean ratios as JSON")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--corpus", type=Path, help="a folder of JSON Lines to time ingest on")
    parser.add_argument(
        "--random-weights",
        action="store_true",
        help="bart-base's shape with random weights and made-up words; the default on a GPU",
    )
    parser.add_argument(
        "--against-float32", action="store_true", help="take our own float32 path as the peer"
    )
    return parser.parse_args()


def main() -> None:
    arguments, runtime = _arguments(), choose_runtime()
    prepare()
    made_up = arguments.random_weights or runtime.device.type == "cuda"
    chosen = _WORK[:-1] if arguments.quick else _WORK
    chosen = arguments.only or (_TENSOR_WORK if made_up or arguments.against_float32 else chosen)
    report(f"{hardware(runtime)}. Median (range), peak memory beyond the models.", arguments)
    means = {}
    with TemporaryDirectory() as folder:
        rest = arguments.quick, made_up, arguments.against_float32, arguments.corpus
        workload = Workload(runtime, Path(folder), *rest)
        if workload.has_ctranslate2 and {"decode", "score"} & {*chosen}:
            from benchmarks.speed.ctranslate import convert

            convert(replace(workload))  # a copy, so that the models it loads are not passed on
        for work in chosen:
            # As in the pipeline, where one stage's use of the heap would slow the next.
            with fresh_process() as process:
                if ratio := process.submit(mean_ratio, work, workload, arguments).result():
                    means[work] = ratio
    summary = ", ".join(f"{work} {ratio}x" for work, ratio in means.items())
    print(json.dumps(means) if arguments.json else f"Geometric means: {summary}")


if __name__ == "__main__":
    main()
