"""Section 3.4: selects the pairs to train on."""

import math

from conrpg_assets.stages.job import Job
from conrpg_assets.store.tables import query


def build(job: Job) -> None:
    rho, cap = job.settings.selection.rho, job.settings.selection.max_pairs
    [(contexts,)] = job.database.sql(
        "SELECT count(DISTINCT context_id) FROM drawn_contexts"
    ).fetchall()
    job.database.execute(
        f"CREATE TABLE outcomes AS {query('selection')}",
        {
            "per_context": math.ceil(rho),
            "budget": min(cap, round(rho * contexts)),
        },
    )
    job.write_query("selected_pairs", query("selected_pairs"))
    counts = job.database.sql("SELECT outcome, count(*) FROM outcomes GROUP BY ALL").fetchall()
    job.write_pair_funnel(dict(counts), job.read("selected_pairs"))
