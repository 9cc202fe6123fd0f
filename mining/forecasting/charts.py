"""A forecast drawn three ways: in a line of text, as plain SVG for notebooks, and as an Altair chart."""

from __future__ import annotations

import html
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from cubemine.mining.forecasting.arrays import Floats, quotient
from cubemine.mining.forecasting.projection import Projection

if TYPE_CHECKING:
    import altair as alt

BLUE, ORANGE, GREY = "#3b6ea5", "#d9822b", "#8a8a8a"
WIDTH, HEIGHT = 600, 160
_BARS = "▁▂▃▄▅▆▇█"
_PERIODS_SHOWN = 48


@dataclass(frozen=True)
class Course:
    """One series. `values` holds the recent past, then the forecasts that `lower` and `upper` belong to."""

    title: str
    labels: list[str]
    days: list[date]
    values: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, total: Projection, title: str) -> Course:
        timeline = total.timeline
        past = np.array([total.panel.value(row)[0] for row in range(timeline.next_row)])
        first = max(len(past) - _PERIODS_SHOWN, int(np.isnan(past).argmin()))
        rows = range(first, len(past) + len(total.forecast))
        days = [date.fromordinal(day) for day in timeline.starts(rows.stop)[first:-1]]
        values = np.concatenate([past[first:], total.forecast[:, 0]])
        return cls(title, list(map(timeline.label, rows)), days, values, total.lower[:, 0], total.upper[:, 0])

    @property
    def _known(self) -> int:
        return len(self.values) - len(self.lower)

    def _heights(self, values: Floats) -> Floats:
        """From 0 at the lowest point of the chart to 1 at the highest."""
        points = np.concatenate([self.values, self.lower, self.upper])
        lowest = np.fmin.reduce(points)
        return quotient(values - lowest, np.fmax.reduce(points) - lowest, 0.5)

    def to_text(self) -> str:
        heights = self._heights(self.values)[: self._known + _PERIODS_SHOWN // 2]
        bars = "".join(" " if np.isnan(each) else _BARS[round(each * (len(_BARS) - 1))] for each in heights)
        return f"{self.labels[0]} {bars[: self._known]}|{bars[self._known :]} {self.labels[len(bars) - 1]}"

    def to_svg(self) -> str:
        def points(values: Floats, start: int) -> list[str]:
            heights = enumerate(self._heights(values), start)
            step = (WIDTH - 10) / (len(self.values) - 1)
            return [f"{5 + x * step:.0f},{5 + (1 - y) * (HEIGHT - 30):.0f}" for x, y in heights if y == y]

        line, known = " ".join, self._known
        joint = points(self.values[known - 1 : known], known - 1)
        ahead = joint + points(self.values[known:], known)
        band = [*joint, *points(self.upper, known), *points(self.lower, known)[::-1]]
        return svg(
            HEIGHT,
            f'<polygon points="{line(band)}" fill="{ORANGE}" opacity="0.25"/>',
            f'<polyline points="{line(points(self.values[:known], 0))}" fill="none" stroke="{BLUE}"/>',
            f'<polyline points="{line(ahead)}" fill="none" stroke="{ORANGE}"/>',
            svg_text(self.labels[0], 0, HEIGHT - 5, "start"),
            svg_text(self.labels[-1], WIDTH, HEIGHT - 5, "end"),
        )

    def plot(self) -> alt.LayerChart:
        import altair as alt
        import pandas as pd

        frame = pd.DataFrame({"day": pd.to_datetime(self.days), "period": self.labels, "value": self.values})
        ahead = frame[self._known - 1 :].copy()
        for name, bound in {"lower": self.lower, "upper": self.upper}.items():
            ahead[name] = [self.values[self._known - 1], *bound]
        x, y = alt.X("day:T", title=None), alt.Y("value:Q", title=None)
        tips = [alt.Tooltip("period:N"), alt.Tooltip("value:Q", format=",.4~r")]
        band = (
            alt.Chart(ahead)
            .mark_area(color=ORANGE, opacity=0.25)
            .encode(x, alt.Y("lower:Q"), alt.Y2("upper:Q"))
        )
        past = alt.Chart(frame[: self._known]).mark_line(color=BLUE).encode(x, y, tooltip=tips)
        path = alt.Chart(ahead).mark_line(color=ORANGE, strokeDash=[4, 2]).encode(x, y, tooltip=tips)
        return alt.LayerChart(layer=[band, past, path], title=self.title, width=WIDTH, height=2 * HEIGHT)


def svg(height: int, *shapes: str) -> str:
    return f'<svg width="{WIDTH}" height="{height}" font-size="12" role="img">{"".join(shapes)}</svg>'


def svg_text(text: str, x: float, y: float, anchor: str) -> str:
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="currentColor">{html.escape(text)}</text>'
    )
