"""How the controls move the first output, over the inputs that every level answers."""

from statistics import fmean

from benchmarks import inputs
from conrpg_assets.model_process import prepare_for_models
from conrpg_models import Paraphraser
from conrpg_models.metrics.judge import self_bleu
from conrpg_models.options import LEVELS
from conrpg_models.scoring.diversity import lexical_diversity, syntactic_diversity

_MEASURES = {"self-BLEU": self_bleu, "lexical": lexical_diversity, "syntactic": syntactic_diversity}


def main() -> None:
    folder, sets = inputs.model_and_inputs(inputs.parser(__doc__).parse_args())
    sources = [source for one in sets.values() for source in one]
    prepare_for_models()
    paraphraser = Paraphraser.load(folder)

    def firsts(**levels: str) -> dict[str, str]:
        results = paraphraser.paraphrase(sources, 1, **levels)
        return {r.source: r.paraphrases[0].text for r in results if r.paraphrases}

    usual = firsts()
    for control in ("wording", "order"):
        outputs = {one: usual if one == "medium" else firsts(**{control: one}) for one in LEVELS}
        common = set.intersection(*map(set, outputs.values()))
        for level, found in outputs.items():
            means = ", ".join(
                f"{name} {fmean(measure(source, found[source]) for source in common):.3f}"
                for name, measure in _MEASURES.items()
            )
            print(
                f"{control}={level}: {len(found)} of {len(sources)} answered; {means}", flush=True
            )


if __name__ == "__main__":
    main()
