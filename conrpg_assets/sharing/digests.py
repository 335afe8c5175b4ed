"""Small tables that both the command's summary and the report show."""

from itertools import groupby

from duckdb import DuckDBPyConnection

from conrpg_assets.experiments.measuring import TITLES, with_interval
from conrpg_assets.store.corpus import Output
from conrpg_assets.store.tables import query


def funnel_rows(database: DuckDBPyConnection) -> list[tuple[str, str, str]]:
    table = []
    for (asset, unit), rows in groupby(
        database.sql(query("saved/funnel")).fetchall(), lambda r: r[:2]
    ):
        counts = {outcome: count for *_, outcome, count in rows}
        if unit == "sources":
            total = sum(counts.values())
            table += [("", f"{n / total:.0%} from {source}", "") for source, n in counts.items()]
            continue
        kept = counts.pop("kept")
        dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
        table.append((asset, f"{kept:,} {unit}", dropped))
    return table


def evaluation_rows(output: Output) -> list[tuple[str, str, str, float]]:
    flat = output.manifest["metrics"]
    return [
        (one, TITLES[name], with_interval(flat, f"{one}.{name}"), flat[f"{one}.copy.{name}"])
        for one in (name.removesuffix(".rows") for name in flat if name.endswith(".rows"))
        for name in ("ibleu", "self_bleu", "bert_ibleu", "good_rate")
        if f"{one}.{name}" in flat
    ]
