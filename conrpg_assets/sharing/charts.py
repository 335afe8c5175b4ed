"""The report's charts, each as the address of an embedded picture."""

import base64
import io
import math
from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.figure import Figure

_ACROSS = 4


def _panels(titles: list[str]) -> tuple[Figure, list[Any]]:
    rows = math.ceil(len(titles) / _ACROSS)
    figure = Figure(figsize=(11, 2 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, _ACROSS, at + 1) for at in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _embedded(figure: Figure, first: Any) -> str:
    first.legend(fontsize=8, frameon=False)
    figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def histograms(bins: pl.DataFrame) -> str | None:
    """Of the rows of sql/histograms.sql."""
    if not (features := bins.partition_by("feature")):
        return None
    figure, panels = _panels([one["feature"][0] for one in features])
    for axes, one in zip(panels, features, strict=True):
        for column, colour in (("scored", "#c5ccd6"), ("selected", "#2563a8")):
            axes.bar(
                one["low"], one[column], one["width"], align="edge", color=colour, label=column
            )
    return _embedded(figure, panels[0])


def loss_curves(curves: Mapping[str, Mapping[str, list[list[float]]]]) -> str | None:
    if not curves:
        return None
    figure, panels = _panels(list(curves))
    for axes, own in zip(panels, curves.values(), strict=True):
        for name, style in (("training", "-"), ("validation", "o-")):
            if points := own.get(f"{name}_loss"):
                axes.plot(*zip(*points, strict=True), style, linewidth=1, markersize=3, label=name)
        axes.set_xlabel("step", fontsize=8)
    return _embedded(figure, panels[0])
