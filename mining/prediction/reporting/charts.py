"""Charts of a model's evaluation and of its predictions, as Vega-Lite."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cubemine.cubes.charts.axes import number_axis
from cubemine.cubes.charts.marks import BLUE, GREY, Spec, bars, heat_map, spec
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.target import Array

_Line = Iterable[Sequence[float]]
_DIAGONAL = ((0.0, 0.0), (1.0, 1.0))
_SIZE: Spec = {"width": 320, "height": 260}
_MOST_BARS = 15
_STEPS = 200
_BINS = 20


def model_charts(card: Card) -> dict[str, Spec]:
    """Those that suit the target, the most telling first."""
    found, charts = card.evaluation, {}
    if found.gains:
        positive = card.target.labels[card.target.positive or 0]
        gains = {"model": [row[:2] for row in found.gains], "baseline": [row[::2] for row in found.gains]}
        charts["lift"] = _shares(
            "Lift", "Share of rows, likeliest first", f"Share of all {positive} found", gains
        )
        curve = {"model": found.roc, "chance": _DIAGONAL}
        charts["roc"] = _shares("ROC curve", "False positive rate", "True positive rate", curve)
        tenths = {"model": found.calibration, "perfect": _DIAGONAL}
        charts["calibration"] = _shares(
            "Calibration", "Probability given", f"Share that were {positive}", tenths
        )
    if found.confusion:
        charts["confusion"] = _confusion(card)
    if found.pairs:
        charts["fit"] = _fit(card)
    names = list(card.importances)[:_MOST_BARS]
    growth = [max(0.0, card.importances[name]) for name in names]
    charts["importance"] = bars(
        "What the model leans on", names, growth, value_title="Error added by shuffling"
    )
    return charts


def _shares(title: str, x: str, y: str, lines: Mapping[str, _Line]) -> Spec:
    records = [
        {"line": name, "step": step, "x": point[0], "y": point[1]}
        for name, points in lines.items()
        for step, point in enumerate(points)
    ]
    colours = {"domain": list(lines), "range": [BLUE, GREY]}
    legend = {"title": None, "orient": "bottom-right"}
    encoding = {
        "x": number_axis("x", [1], x, "0%"),
        "y": number_axis("y", [1], y, "0%"),
        "order": {"field": "step", "type": "quantitative"},
        "color": {"field": "line", "type": "nominal", "scale": colours, "legend": legend},
    }
    return spec(title, records, mark="line", encoding=encoding, **_SIZE)


def _confusion(card: Card) -> Spec:
    labels = card.target.labels
    records = [
        {"down": actual, "across": said, "value": count, "text": f"{count:,}"}
        for actual, counts in zip(labels, card.evaluation.confusion, strict=True)
        for said, count in zip(labels, counts, strict=True)
    ]
    return heat_map(
        "Actual and predicted classes", records, down=labels, across=labels, across_title="Predicted"
    )


def _fit(card: Card) -> Spec:
    records = [{"actual": actual, "said": said} for actual, said in card.evaluation.pairs]
    sizes, free = [actual for actual, _ in card.evaluation.pairs], {"scale": {"zero": False}}
    layers = [
        {
            "mark": {"type": mark, "color": colour},
            "encoding": {"y": number_axis(field, sizes, "Actual") | free},
        }
        for mark, colour, field in (("line", GREY, "said"), ("circle", BLUE, "actual"))
    ]
    across = {"x": number_axis("said", sizes, "Predicted") | free}
    return spec(f"{card.target.name} on held-out rows", records, encoding=across, layer=layers, **_SIZE)


def gain_chart(gains: Array) -> Spec:
    """`gains` are in descending order."""
    totals = np.concatenate([[0], np.nancumsum(gains)])
    counts = np.unique(np.linspace(0, len(gains), _STEPS).astype(int))
    across, up = counts.tolist(), totals[counts].tolist()
    records = [{"x": x, "y": y} for x, y in zip(across, up, strict=True)]
    encoding = {
        "x": number_axis("x", across, "Contacted, best first"),
        "y": number_axis("y", up, "Expected net gain"),
    }
    return spec(
        "Gain from the offer", records, mark={"type": "line", "color": BLUE}, encoding=encoding, **_SIZE
    )


def histogram(title: str, name: str, values: Array) -> Spec:
    counts, edges = (each.tolist() for each in np.histogram(values[np.isfinite(values)], _BINS))
    records = [{"x": edges[at], "end": edges[at + 1], "y": count} for at, count in enumerate(counts)]
    encoding = {
        "x": number_axis("x", edges, name) | {"bin": "binned"},
        "x2": {"field": "end"},
        "y": number_axis("y", counts, "Rows"),
    }
    return spec(title, records, mark={"type": "bar", "color": BLUE}, encoding=encoding, **_SIZE)
