"""Section 3.4: trains the paraphraser, and tries it on sentences that it never saw."""

import gc
from pathlib import Path
from string import Template

import polars as pl

from conrpg_assets.stages.contexts import draw_contexts
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import train_paraphraser
from conrpg_models.options import Window
from conrpg_models.paraphraser import Paraphraser

_SAMPLES = 40


def build(job: Job) -> None:
    settings, folder = job.settings, job.output.model
    train_paraphraser(job, "FROM selected_pairs", settings.paraphrase_model)
    gc.collect()
    (folder / "README.md").write_text(_model_card(job))

    draw_contexts(job, "unseen", "validation", _SAMPLES, Window(), settings.distillation.sampling)
    sentences = job.rows("unseen", 0, _SAMPLES)["sentence"].to_list()
    results = Paraphraser.load(folder, settings.compute).paraphrase(sentences, n=1)
    rows = [(r.source, r.paraphrases[0].text if r.paraphrases else None) for r in results]
    columns = {"sentence": str, "paraphrase": str}
    job.write("sample_paraphrases", pl.DataFrame(rows, schema=columns, orient="row"))


def _model_card(job: Job) -> str:
    settings, gates = job.settings, job.settings.gates
    start, teacher = settings.adapt or settings.backbone.checkpoint, settings.teacher.model
    sources = job.database.sql(
        "SELECT source_b, count(*) FROM selected_pairs GROUP BY 1 ORDER BY 1"
    )
    loss = job.metrics.get("final_validation_loss")
    return Template(Path(__file__).with_name("model_card.md").read_text()).substitute(
        start=f"`{_public_name(start)}`" if start else "random weights",
        sources=", ".join(f"`{name}` {count:,}" for name, count in sources.fetchall()),
        teacher=f"`{_public_name(teacher)}`" if teacher and not settings.adapt else "none",
        pairs=f"{job.count('selected_pairs'):,}",
        documents=f"{job.count('documents'):,}",
        profile=job.request.profile,
        loss="not measured" if loss is None else f"{loss:.3f}",
        labels=job.inputs["ranking_weights"].manifest["notes"]["labels"],
        gates=(
            f"`{_public_name(gates.embedding_model)}` and `{_public_name(gates.entailment_model)}`"
            ", which were themselves trained on labelled pairs"
            if gates.enabled
            else "none"
        ),
    )


def _public_name(model: str) -> str:
    """A card may be shared, so it names a local folder without its path."""
    return Path(model).name if Path(model).is_dir() else model
