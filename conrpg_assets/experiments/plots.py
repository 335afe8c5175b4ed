from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def plot_study(rows: Sequence[Mapping[str, Any]], title: str, path: Path) -> None:
    """Each variant's iBLEU beside copying's, and its paired change from the first variant."""
    figure = Figure(figsize=(9, 1.4 + 0.35 * len(rows)), layout="constrained")
    labels = [f"{row['variant']} ({row['pairs']:,} pairs)" for row in rows]
    panels = [
        ("ibleu", "iBLEU and its 95% interval; dashed: copying", rows[0]["copy.ibleu"]),
        ("change", f"change from {rows[0]['variant']}, paired", 0),
    ]
    for axes, (name, label, line) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        low, value, high = ([row[name + end] for row in rows] for end in (".low", "", ".high"))
        axes.hlines(labels, low, high)
        axes.plot(value, labels, "o")
        axes.axvline(line, color="grey", linestyle="--")
        axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    figure.suptitle(title)
    figure.savefig(path, dpi=110)
