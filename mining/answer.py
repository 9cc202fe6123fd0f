"""An answer in words, over its table and its chart."""

from __future__ import annotations

import html
import json
import textwrap
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from cubemine.cubes.charts.marks import WIDTH
from cubemine.cubes.results import PREVIEW_ROWS, Rows, TableResult, html_paragraphs, html_table, text_table
from cubemine.mining.words import Unit, decimals
from cubemine.sql import Engine, literal, steps

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_LINE_WIDTH = 100


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Answer(TableResult):
    paragraphs: tuple[str, ...]
    """One that starts with a space is a command, and is never wrapped."""
    details: TableResult
    """The same rows, with any further fields."""
    unit: Unit = field(default_factory=Unit)

    @property
    def summary(self) -> str:
        return "\n".join(self.paragraphs)

    @abstractmethod
    def readable(self, limit: int | None) -> Rows:
        """The rows as a person would want them, which may say more than the data does."""

    def _formatted(self, rows: Rows, fields: Collection[str]) -> Rows:
        """Show these fields in the measure's unit, to as many places as their middling values deserve."""
        chosen = [column in fields for column in rows.columns]
        sizes = sorted(
            abs(float(value))
            for row in rows.values
            for value, wanted in zip(row, chosen, strict=True)
            if wanted and value
        )
        whole = all(size.is_integer() for size in sizes)
        pattern = self.unit.pattern(
            0 if whole else min(decimals(sizes[len(sizes) // 2]), decimals(sizes[-1]) + 2)
        )
        return replace(rows, formats=tuple(pattern if wanted else None for wanted in chosen))

    def _text_chart(self) -> str:
        return ""

    def _svg_chart(self) -> str:
        return ""

    def to_text(self, limit: int | None = None) -> str:
        words = "\n".join(
            each if each.startswith(" ") else textwrap.fill(each, _LINE_WIDTH, break_on_hyphens=False)
            for each in self.paragraphs
        )
        table = text_table(self.readable(limit)) if len(self) else ""
        return "\n\n".join(filter(None, [words, table, self._text_chart()]))

    def _repr_html_(self) -> str:
        return html_paragraphs(self.paragraphs) + html_table(self.readable(PREVIEW_ROWS)) + self._svg_chart()


@dataclass(frozen=True, repr=False, eq=False)
class SegmentRows(TableResult):
    """Rows that start with a segment. Arrow gives a map as a list of pairs, but a dict is easier to use."""

    def fetch(self, limit: int | None = None) -> Rows:
        rows = super().fetch(limit)
        return replace(rows, values=[(dict(first), *rest) for first, *rest in rows.values])

    def to_pandas(self) -> pd.DataFrame:
        frame = super().to_pandas()
        return frame.assign(segment=frame["segment"].map(dict))


def segment_table(engine: Engine, rows: Sequence[Mapping[str, Any]], types: Mapping[str, str]) -> pa.Table:
    """A table of `segment` and the fields in `types`. A decimal goes by way of text, so it stays exact."""
    structure = literal(json.dumps([{"segment": "MAP(VARCHAR, VARCHAR)", **types}]))
    step = steps("series")["segment_table"].fill(structure=structure)
    return engine.arrow(step, rows=json.dumps(rows, default=lambda number: f"{number:f}"))


def svg(height: int, *shapes: str) -> str:
    return f'<svg width="{WIDTH}" height="{height}" font-size="12" role="img">{"".join(shapes)}</svg>'


def svg_text(text: str, x: float, y: float, anchor: str) -> str:
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="currentColor">{html.escape(text)}</text>'
    )
