"""From one side's value to the other's, a step for each segment."""

from __future__ import annotations

from dataclasses import dataclass

from cubemine.cubes.charts.axes import distinct_labels, member_axis, number, number_axis
from cubemine.cubes.charts.marks import BLUE, GREY, ORANGE, TIP, WIDTH, Spec, spec
from cubemine.mining.answer import svg, svg_text
from cubemine.mining.explaining.effects import Effects
from cubemine.mining.series.names import segment_name
from cubemine.mining.words import Unit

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
        for place, bar in enumerate(self.bars):
            left, right = sorted(_LABEL_WIDTH + (end - min(ends)) * scale for end in (bar.start, bar.end))
            top = place * _ROW_HEIGHT
            shapes += [
                svg_text(bar.label[:36], _LABEL_WIDTH - 6, top + 14, "end"),
                f'<rect x="{left:.0f}" y="{top + 2}" width="{right - left + 1:.0f}" height="16" '
                f'fill="{bar.colour}"/>',
                svg_text(bar.text, right + 6, top + 14, "start"),
            ]
        return svg(len(self.bars) * _ROW_HEIGHT, *shapes)

    def chart(self, unit: Unit) -> Spec:
        labels = distinct_labels(bar.label for bar in self.bars)
        start = self._axis_start()
        records = [
            {
                "label": label,
                "start": number(bar.start or start),
                "end": number(bar.end),
                "colour": bar.colour,
            }
            | {"right": number(max(bar.start, bar.end)), "text": bar.text, "tip": f"{label}: {bar.text}"}
            for label, bar in zip(labels, self.bars, strict=True)
        ]
        x = number_axis("start", (bar.end for bar in self.bars), style=unit.pattern(0))
        x["scale"] = {"zero": not start, "nice": False}
        colour = {"field": "colour", "type": "nominal", "scale": None}
        layers = [
            {"mark": "bar", "encoding": {"x": x, "x2": {"field": "end"}, "color": colour}},
            {
                "mark": {"type": "text", "align": "left", "dx": 4},
                "encoding": {"x": {**x, "field": "right"}, "text": {"field": "text", "type": "nominal"}},
            },
        ]
        return spec(
            self.title,
            records,
            subtitle="The axis does not start at zero" if start else "",
            encoding={"y": member_axis("label", labels), **TIP},
            layer=layers,
            width=WIDTH,
            height={"step": 26},
        )

    def _axis_start(self) -> float:
        """Steps that are small beside the totals would be slivers on an axis from zero."""
        lowest, highest = (extreme(bar.end for bar in self.bars) for extreme in (min, max))
        reach = highest - lowest
        return lowest - reach / 2 if 0 < reach < lowest / 2 else 0
