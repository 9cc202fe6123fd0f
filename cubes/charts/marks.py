"""Whole charts of the common kinds. Each record may have a `tip`: the text shown on pointing at its mark."""

from collections.abc import Sequence
from typing import Any

from cubemine.cubes.charts.axes import distinct_labels, member_axis, number, number_axis, number_labels
from cubemine.cubes.results import formatted

Spec = dict[str, Any]
Record = dict[str, Any]

BLUE, ORANGE, GREY = "#3b6ea5", "#d9822b", "#8a8a8a"
PALETTE = [BLUE, ORANGE, "#3f9b6e", "#c9484f", "#8767b5", "#4fb0c6", "#b89b2e", "#d579ae"]
WIDTH, HEIGHT = 600, 260
MOST_BARS = 30
TIP = {"tooltip": {"field": "tip", "type": "nominal"}}

_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_MOST_FIGURES = 160
_DARK_FROM = 0.7
_PALE_GREY = "#e2e2e2"


def spec(title: str, records: Sequence[Record], *, subtitle: str = "", **parts: Any) -> Spec:
    """A chart of some records. `parts` are Vega-Lite's own, such as `mark` and `encoding`."""
    heading = {"text": title, "anchor": "start", **({"subtitle": subtitle} if subtitle else {})}
    if not records:
        records = [{}]
        parts = {"mark": {"type": "text", "text": "No rows", "color": GREY}, "width": WIDTH, "height": 60}
    return {
        "$schema": _SCHEMA,
        "title": heading,
        "data": {"values": list(records)},
        "config": {"view": {"stroke": None}},
        **parts,
    }


def first_of(shown: int, count: int, noun: str = "rows") -> str:
    """A subtitle, where some are left out."""
    return f"The first {shown:,} of {count:,} {noun}" if shown < count else ""


def bar_panel(
    records: Sequence[Record], field: str, title: str | None, style: str | None, width: int = WIDTH
) -> Spec:
    """A bar for each record's `label`. Beside it stands the record's `FIELD_text`."""
    values = [record[field] for record in records]
    lowest, highest = (extreme([0, *filter(None, values)]) for extreme in (min, max))
    x = number_axis(field, values, title, style)
    x["scale"] = {"domain": [lowest, highest if highest or lowest else 1]}
    # Vega's stacking fails on a member called `constructor`.
    x["stack"] = None
    x["axis"]["tickCount"] = max(width // 100, 3)
    colour = {
        "condition": [
            {"test": "datum.is_other", "value": GREY},
            {"test": f"datum.{field} < 0", "value": ORANGE},
        ],
        "value": BLUE,
    }
    figures = {
        "transform": [{"calculate": f"max(datum.{field}, 0)", "as": "end"}],
        "mark": {"type": "text", "align": "left", "dx": 4},
        "encoding": {"x": {**x, "field": "end"}, "text": {"field": f"{field}_text", "type": "nominal"}},
    }
    return {
        "width": width,
        "height": {"step": 22},
        "encoding": {"y": member_axis("label", [record["label"] for record in records]), **TIP},
        "layer": [{"mark": "bar", "encoding": {"x": x, "color": colour}}, figures],
    }


def bars(
    title: str,
    labels: Sequence[str],
    values: Sequence[object],
    *,
    value_title: str | None = None,
    style: str | None = None,
    tips: Sequence[str] = (),
    subtitle: str = "",
) -> Spec:
    """A bar for each of the first labels, in their order. `style` is a format such as `0.0%`."""
    records = []
    for place, label in enumerate(distinct_labels(labels[:MOST_BARS])):
        text = formatted(values[place], style)
        tip = tips[place] if tips else f"{label}: {text}"
        records.append({"label": label, "value": number(values[place]), "value_text": text, "tip": tip})
    panel = bar_panel(records, "value", value_title, style)
    return spec(title, records, subtitle=subtitle or first_of(len(records), len(labels)), **panel)


def heat_map(
    title: str,
    records: Sequence[Record],
    *,
    down: Sequence[str],
    across: Sequence[str],
    across_title: str | None = None,
    style: str | None = None,
    middle: float = 0,
    subtitle: str = "",
) -> Spec:
    """Each record has the labels `down` and `across`, a `value`, and that as `text`.

    One that `is_other` is grey and off the scale, where it would leave all the rest pale.
    """
    values = [each["value"] for each in records if each["value"] is not None and not each.get("is_other")]
    above, below = max([middle, *values]) - middle, middle - min([middle, *values])
    reach = max(above, below) or 1
    scale: Spec = {"scheme": "blues", "domain": [middle, middle + reach]}
    if below:
        scale = {"range": [ORANGE, "#f4f4f4", BLUE], "domain": [middle - reach, middle, middle + reach]}
        scale |= {"interpolate": "lab"}
    legend = {"title": None, **number_labels(values, style)}
    colour: Spec = {"field": "value", "type": "quantitative", "scale": scale, "legend": legend}
    colour["condition"] = {"test": "datum.is_other", "value": _PALE_GREY}
    scale["nice"] = True
    layers: list[Spec] = [{"mark": "rect", "encoding": {"color": colour}}]
    longest = max((len(record["text"]) for record in records), default=0)
    step = max(7 * longest + 12, 48)
    if len(records) <= _MOST_FIGURES and step * len(across) <= 1.5 * WIDTH:
        is_dark = f"!datum.is_other && datum.value - {middle} > {_DARK_FROM * reach}"
        ink = {"condition": {"test": is_dark, "value": "white"}, "value": "black"}
        layers.append(
            {"mark": "text", "encoding": {"text": {"field": "text", "type": "nominal"}, "color": ink}}
        )
    else:
        step = 28
    upright = 6 * max(map(len, across), default=0) + 8
    fits = upright <= step or upright * len(across) <= WIDTH
    step = max(step, upright) if fits else step
    turned = {"labelAngle": 0} if fits else {"labelAngle": -40, "labelAlign": "left", "labelLimit": 160}
    encoding = {
        "x": member_axis("across", across, across_title, orient="top", labelOverlap=False, **turned),
        "y": member_axis("down", down),
        **TIP,
    }
    size = {"width": {"step": step}, "height": {"step": 22}}
    return spec(title, records, subtitle=subtitle, encoding=encoding, layer=layers, **size)
