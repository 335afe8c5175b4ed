"""Section 3.4: trains the paraphraser."""

from pathlib import Path
from string import Template

from conrpg_assets.settings.schema import public_name
from conrpg_assets.stages.job import Job
from conrpg_assets.stages.training import train_paraphraser
from conrpg_assets.store.tables import query


def build(job: Job) -> None:
    toward = job.settings.toward
    pairs = query("directed_pairs").format(toward=toward) if toward else "FROM selected_pairs"
    train_paraphraser(job, pairs, job.settings.paraphrase_model, mirrored=not toward)
    (job.output.model / "README.md").write_text(_model_card(job))


def _model_card(job: Job) -> str:
    settings, gates = job.settings, job.settings.gates
    start, teacher = settings.adapt or settings.backbone.checkpoint, settings.teacher.model
    sources = job.database.sql(
        "SELECT source_b, count(*) FROM selected_pairs GROUP BY 1 ORDER BY 1"
    )
    loss = job.metrics.get("final_validation_loss")
    return Template(Path(__file__).with_name("model_card.md").read_text()).substitute(
        start=f"`{public_name(start)}`" if start else "random weights",
        sources=", ".join(f"`{name}` {count:,}" for name, count in sources.fetchall()),
        teacher=f"`{public_name(teacher)}`" if teacher and not settings.adapt else "none",
        pairs=f"{job.count('selected_pairs'):,}",
        documents=f"{job.count('documents'):,}",
        profile=job.request.profile,
        loss="not measured" if loss is None else f"{loss:.3f}",
        labels=job.inputs["ranking_weights"].manifest["notes"]["labels"],
        gates=(
            f"`{public_name(gates.embedding_model)}` and `{public_name(gates.entailment_model)}`"
            ", which were themselves trained on labelled pairs"
            if gates.enabled
            else "none"
        ),
    )
