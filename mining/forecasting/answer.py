"""An answer in words, over its table."""

from __future__ import annotations

import html
import textwrap
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cubemine.cubes.output import Rows, html_table, text_table
from cubemine.cubes.result import PREVIEW_ROWS, TableResult
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import altair as alt

_LINE_WIDTH = 100


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Answer(TableResult):
    paragraphs: tuple[str, ...]
    details: TableResult
    """The same rows, with more fields."""

    @abstractmethod
    def plot(self) -> alt.LayerChart: ...

    def save_chart(self, path: Path) -> None:
        if path.suffix not in (".html", ".json"):
            raise QueryError(f"Cannot save a chart as {path.name}. End its name in .html or .json.")
        try:
            self.plot().save(path)
        except OSError as error:
            raise QueryError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error

    @property
    def summary(self) -> str:
        return "\n".join(self.paragraphs)

    def _readable(self, limit: int | None) -> Rows:
        """The rows as a person would want them, which may say more than the data does."""
        return self.fetch(limit)

    def _text_chart(self) -> str:
        return ""

    def _svg_chart(self) -> str:
        return ""

    def to_text(self, limit: int | None = None) -> str:
        words = "\n".join(
            textwrap.fill(each, _LINE_WIDTH, break_on_hyphens=False) for each in self.paragraphs
        )
        table = text_table(self._readable(limit)) if len(self) else ""
        return "\n\n".join(filter(None, [words, table, self._text_chart()]))

    def _repr_html_(self) -> str:
        words = "".join(f"<p>{html.escape(each)}</p>" for each in self.paragraphs)
        return words + html_table(self._readable(PREVIEW_ROWS)) + self._svg_chart()
