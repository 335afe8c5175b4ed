"""The share of inputs whose first paraphrase is good. No output is not good."""

import json
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks import inputs
from conrpg_assets.model_process import prepare_for_models
from conrpg_assets.settings.schema import Evaluation
from conrpg_models import Paraphraser
from conrpg_models.metrics.judge import UNFAITHFUL, Judge, self_bleu
from conrpg_models.network.runtime import choose_runtime
from conrpg_models.options import MIN_CONFIDENCE
from conrpg_models.words import words


def main() -> None:
    parser = inputs.parser(__doc__)
    parser.add_argument("--checking", default="standard")
    parser.add_argument("--min-confidence", type=float, default=MIN_CONFIDENCE)
    parser.add_argument(
        "--save", type=Path, help="write each input, output, confidence and fault here"
    )
    arguments = parser.parse_args()
    folder, sets = inputs.model_and_inputs(arguments)
    prepare_for_models()
    judge = Judge(Evaluation().judge, choose_runtime())
    paraphraser, rates, saved = Paraphraser.load(folder), [], []
    for name, sources in sets.items():
        results = paraphraser.paraphrase(
            sources, checking=arguments.checking, min_confidence=arguments.min_confidence
        )
        pairs = [(r.source, r.paraphrases[0].text) for r in results if r.paraphrases]
        faults = judge.faults(pairs)
        rates.append(sum(not found for found in faults) / len(sources))
        before, after = (sum(len(words(pair[side])) for pair in pairs) for side in (0, 1))
        letters = [[len(word) for pair in pairs for word in words(pair[side])] for side in (0, 1)]
        print(
            f"{name}: {rates[-1]:.1%} good of {len(sources)}; {len(pairs)} answered, "
            f"{fmean(not found & UNFAITHFUL for found in faults):.1%} of them faithful, "
            f"length {after / before - 1:+.1%}, "
            f"letters a word {fmean(letters[0]):.2f} to {fmean(letters[1]):.2f}, "
            f"self-BLEU {fmean(self_bleu(*pair) for pair in pairs):.1f}; "
            f"{dict(Counter(fault for found in faults for fault in found))}",
            flush=True,
        )
        confidences = [r.paraphrases[0].confidence for r in results if r.paraphrases]
        saved += [
            [name, *pair, confidence, sorted(found)]
            for pair, confidence, found in zip(pairs, confidences, faults, strict=True)
        ]
    print(f"mean good rate: {fmean(rates):.1%}")
    if arguments.save:
        arguments.save.write_text("".join(json.dumps(row) + "\n" for row in saved))


if __name__ == "__main__":
    main()
