"""A forecast drawn three ways: in a line of text, as plain SVG for notebooks, and as a Vega-Lite chart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubemine.cubes.charts.axes import number, number_axis, period_axis
from cubemine.cubes.charts.marks import BLUE, ORANGE, TIP, WIDTH, Spec, spec
from cubemine.mining.answer import svg, svg_text
from cubemine.mining.forecasting.projection import Projection
from cubemine.mining.series.arrays import Floats, quotient
from cubemine.mining.words import Unit

HEIGHT = 160
_BARS = "▁▂▃▄▅▆▇█"
_PERIODS_SHOWN = 48


@dataclass(frozen=True)
class Course:
    """One series. `values` holds the recent past, then the forecasts that `lower` and `upper` belong to."""

    title: str
    labels: list[str]
    values: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, total: Projection, title: str) -> Course:
        timeline = total.timeline
        past = np.array([total.panel.value(row)[0] for row in range(timeline.next_row)])
        first = max(len(past) - _PERIODS_SHOWN, int(np.isnan(past).argmin()))
        rows = range(first, len(past) + len(total.forecast))
        values = np.concatenate([past[first:], total.forecast[:, 0]])
        return cls(title, list(map(timeline.label, rows)), values, total.lower[:, 0], total.upper[:, 0])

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

    def chart(self, unit: Unit) -> Spec:
        known = self._known
        # The forecast's line and band start from the last known value.
        lower, upper = (np.concatenate([self.values[:known], ends]) for ends in (self.lower, self.upper))
        records = [
            {
                "period": at,
                "value": number(self.values[at]),
                "lower": number(lower[at]),
                "upper": number(upper[at]),
            }
            | {"tip": self._tip(at, unit)}
            for at in range(len(self.values))
        ]
        y = number_axis("value", map(number, upper), style=unit.pattern(0))
        dots = {"type": "circle", "size": 24, "opacity": 1}
        marks: list[tuple[str, Spec, Spec]] = [
            (
                f">= {known - 1}",
                {"type": "area", "color": ORANGE, "opacity": 0.25},
                {"y": {**y, "field": "lower"}, "y2": {"field": "upper"}},
            ),
            (f"< {known}", {"type": "line", "color": BLUE, "strokeWidth": 1.6}, {"y": y}),
            (f">= {known - 1}", {"type": "line", "color": ORANGE, "strokeDash": [4, 2]}, {"y": y}),
            (f"< {known}", {**dots, "color": BLUE}, {"y": y, **TIP}),
            (f">= {known}", {**dots, "color": ORANGE}, {"y": y, **TIP}),
        ]
        layers = [
            {"transform": [{"filter": f"datum.period {test}"}], "mark": mark, "encoding": encoding}
            for test, mark, encoding in marks
        ]
        x = period_axis("period", 0, len(records) - 1, self.labels.__getitem__)
        ahead = " to ".join(dict.fromkeys([self.labels[known], self.labels[-1]]))
        subtitle = f"In orange, the forecast for {ahead} and its range"
        return spec(
            self.title,
            records,
            subtitle=subtitle,
            encoding={"x": x},
            layer=layers,
            width=WIDTH,
            height=2 * HEIGHT,
        )

    def _tip(self, at: int, unit: Unit) -> str:
        ahead = at - self._known
        values = [self.values[at], *((self.lower[ahead], self.upper[ahead]) if ahead >= 0 else ())]
        value, *ends = (unit.figure(each) if np.isfinite(each) else "no value" for each in values)
        return f"{self.labels[at]}: {value}" + (f" ({' to '.join(ends)})" if ends else "")
