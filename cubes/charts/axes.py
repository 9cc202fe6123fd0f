"""Encodings for numbers, members and periods.

Vega-Lite reads dots and brackets in a field's name, and pastes a field's title into its own expressions. So
fields have fixed names, and users' text goes only into data, domains and the titles of axes and legends.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from cubemine.warehouse.model.number_formats import NumberFormat

Encoding = dict[str, Any]

_ABBREVIATED_FROM = 10_000
_MOST_PERIODS_LABELLED = 4_000
_ROUND_PERIODS = [
    re.compile(pattern)
    for pattern in (
        "",
        r"-\d\d-(01|08|15|22)$",
        r"-\d\d-01$",
        r"\d{4}-P?(01|04|07|10)(-01)?$|W(01|14|27|40)$",
        r"\d{4}-P?(01|07)(-01)?$|W(01|27)$|Q[13]$",
        r"\d{4}-[PW]?01(-01)?$|Q1$",
    )
]
"""Ever fewer periods to put a tick at."""


def number(value: object) -> float | None:
    """A value as JSON can hold it."""
    return float(value) if isinstance(value, int | float | Decimal) and math.isfinite(value) else None


def distinct_labels(labels: Iterable[str]) -> list[str]:
    """Two marks of one label would be drawn on top of each other."""
    seen: Counter[str] = Counter()
    found = []
    for label in labels:
        unique = label
        while seen[unique]:
            seen[label] += 1
            unique = f"{label} ({seen[label]})"
        seen[unique] += 1
        found.append(unique)
    return found


def number_labels(values: Iterable[float | None], style: str | None = None) -> Encoding:
    """How an axis or a legend writes its numbers. `style` is a measure's format."""
    parsed = NumberFormat.parse(style) if style else None
    prefix, suffix = (parsed.prefix, parsed.suffix) if parsed else ("", "")
    scale = 100 if "%" in suffix else 1
    is_large = any(abs(value) * scale >= _ABBREVIATED_FROM for value in values if value)
    digits = f"replace(format(abs(datum.value) * {scale}, '{'.4~s' if is_large else ',.4~r'}'), 'G', 'B')"
    sign = "(datum.value < 0 ? '-' : '')"
    return {"labelExpr": f"{sign} + {json.dumps(prefix)} + {digits} + {json.dumps(suffix)}"}


def number_axis(
    field: str, values: Iterable[float | None], title: str | None = None, style: str | None = None
) -> Encoding:
    axis = {"title": title, "tickCount": 5, **number_labels(values, style)}
    return {"field": field, "type": "quantitative", "axis": axis}


def member_axis(field: str, labels: Sequence[str], title: str | None = None, **axis: object) -> Encoding:
    """The labels, in the order given."""
    return {
        "field": field,
        "type": "nominal",
        "scale": {"domain": list(labels)},
        "axis": {"title": title, "labelLimit": 320, "ticks": False, "labelPadding": 6, **axis},
    }


def period_axis(field: str, first: int, last: int, label: Callable[[int], str], most: int = 8) -> Encoding:
    """Periods go by their numbers, which know no time zone and suit fiscal calendars too."""
    every = {at: label(at) for at in range(first, last + 1, 1 + (last - first) // _MOST_PERIODS_LABELLED)}
    ticks = list(every)
    for pattern in _ROUND_PERIODS:
        rounder = [at for at, text in every.items() if pattern.search(text)]
        if len(ticks) > most and len(rounder) > 1:
            ticks = rounder
    ticks = ticks[:: math.ceil(len(ticks) / most)]
    labels = json.dumps([every[at] for at in ticks])
    return {
        "field": field,
        "type": "quantitative",
        "scale": {"domain": [first, last], "nice": False, "zero": False, "padding": 8},
        "axis": {
            "title": None,
            "values": ticks,
            "grid": False,
            "labelFlush": False,
            "labelExpr": f"{labels}[indexof({ticks}, datum.value)]",
        },
    }
