"""From one side's value to the other's, a step for each segment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubemine.mining.forecasting.charts import BLUE, GREY, ORANGE, WIDTH, svg, svg_text
from cubemine.mining.forecasting.effects import Effects
from cubemine.mining.forecasting.names import segment_name
from cubemine.mining.forecasting.words import Unit

if TYPE_CHECKING:
    import altair as alt

_ROW_HEIGHT, _LABEL_WIDTH, _FIGURE_WIDTH = 22, 230, 80


@dataclass(frozen=True)
class Bar:
    label: str
    start: float
    end: float
    text: str
    colour: str


@dataclass(frozen=True)
class Waterfall:
    title: str
    bars: tuple[Bar, ...]

    @classmethod
    def of(cls, title: str, sides: tuple[str, str], effects: Effects, unit: Unit) -> Waterfall:
        reached = float(effects.before)
        bars = [Bar(sides[0], 0, reached, unit.figure(reached), GREY)]
        for row in effects.rows:
            step = float(row.effect)
            label = segment_name(row.members) or ("everything else" if len(effects.rows) > 1 else "change")
            bars.append(
                Bar(
                    label,
                    reached,
                    reached + step,
                    "+" * (step > 0) + unit.figure(step),
                    BLUE if step >= 0 else ORANGE,
                )
            )
            reached += step
        return cls(title, (*bars, Bar(sides[1], 0, reached, unit.figure(reached), GREY)))

    def to_svg(self) -> str:
        ends = [end for bar in self.bars for end in (bar.start, bar.end)]
        scale = (WIDTH - _LABEL_WIDTH - _FIGURE_WIDTH) / (max(ends) - min(ends) or 1)
        shapes = []
        for number, bar in enumerate(self.bars):
            left, right = sorted(_LABEL_WIDTH + (end - min(ends)) * scale for end in (bar.start, bar.end))
            top = number * _ROW_HEIGHT
            shapes += [
                svg_text(bar.label[:36], _LABEL_WIDTH - 6, top + 14, "end"),
                f'<rect x="{left:.0f}" y="{top + 2}" width="{right - left + 1:.0f}" height="16" '
                f'fill="{bar.colour}"/>',
                svg_text(bar.text, right + 6, top + 14, "start"),
            ]
        return svg(len(self.bars) * _ROW_HEIGHT, *shapes)

    def plot(self) -> alt.LayerChart:
        import altair as alt
        import pandas as pd

        frame = pd.DataFrame(self.bars)
        # Two bars of one label would be drawn on one line.
        frame["label"] += frame.groupby("label").cumcount().map(lambda repeats: " " * repeats)
        base = alt.Chart(frame.assign(right=frame[["start", "end"]].max(axis=1))).encode(
            alt.Y("label:N", sort=list(frame["label"]), title=None, axis=alt.Axis(labelLimit=300))
        )
        bars = base.mark_bar().encode(
            alt.X("start:Q", title=None), alt.X2("end:Q"), alt.Color("colour:N", scale=None)
        )
        figures = base.mark_text(align="left", dx=4).encode(alt.X("right:Q"), alt.Text("text:N"))
        return alt.LayerChart(layer=[bars, figures], title=self.title, width=WIDTH)
