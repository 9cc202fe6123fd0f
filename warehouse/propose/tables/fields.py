"""A sampled table and its columns, with what their profile shows and their names say."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from cubemine.warehouse.model import Source
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.sampling import Piece
from cubemine.warehouse.sources.cells import integers
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.spelling import Kind
from cubemine.warehouse.spelling.date_forms import form_of

_MISSING = re.compile(r"null|n/?a|n\.a\.|#n/a|nan|nat|none|nil|--?|\?|\.|\\n|unknown", re.IGNORECASE)
# NA may be a territory, but these are only ever a program's word for empty.
MISSING_AMONG_TEXT = ("NULL", "null", r"\N", "nan", "NaN")


def means_missing(text: str) -> bool:
    """Whether a text stands for an empty cell, if it is among numbers or dates."""
    return _MISSING.fullmatch(text) is not None


@dataclass(eq=False)
class Field:
    """One column of a table."""

    table: Table = field(repr=False)
    name: str
    text: str
    """The sample's column of text. `value` is the one with what it spells."""
    kind: Kind = "text"
    filled: int = 0
    distinct: int = 0
    least: Any = None
    most: Any = None
    length: float = 0
    """Of its texts, on average."""
    is_whole: bool = False
    common: list[str] = field(default_factory=list)
    unread: dict[str, int] = field(default_factory=dict)
    """Values that are not of the column's kind."""
    far: float | None = None
    """The size of its largest number, if that is far from the rest."""
    doubt: str = ""
    """Why a load could not decide its spelling."""

    @property
    def value(self) -> str:
        return f"{self.text}_value"

    @cached_property
    def words(self) -> tuple[str, ...]:
        return vocabulary.words(self.name)

    def has(self, *words: str) -> bool:
        return not set(self.words).isdisjoint(words)

    def ends_with(self, *words: str) -> bool:
        return bool(self.words) and self.words[-1] in words

    @property
    def refers_to(self) -> tuple[str, str] | None:
        return self.table.pieces[0].references.get(folded(self.name))

    @cached_property
    def is_id(self) -> bool:
        """A foreign key, or by its name: `Order ID`, `id_client` and `No Invoice`, but not `No of items`."""
        if self.refers_to and not self.has(*vocabulary.DATES):
            return True
        if not self.words or self.words[-1] in vocabulary.IDS:
            return bool(self.words)
        if self.words[0] == "number":
            return self.has(*vocabulary.ORDERS) and not (self.has("of") or self.is_plural)
        return self.words[0] in vocabulary.IDS and not self.has("of")

    @property
    def is_plural(self) -> bool:
        name = self.name.lower()
        return name.endswith("s") and not name.endswith(("ss", "us", "pos"))

    @cached_property
    def subject(self) -> tuple[str, ...]:
        """What it is the id or the name of."""
        return tuple(word for word in self.words if word == "sku" or word not in vocabulary.SUFFIXES)

    @property
    def missing_marks(self) -> list[str]:
        if self.kind == "text":
            return [text for text in self.common if text in MISSING_AMONG_TEXT]
        return list(filter(means_missing, self.unread))

    @property
    def written_grain(self) -> str:
        """`month` for dates written as 2024-03, and so on."""
        forms = [form_of(text, numbers_too=True) for text in self.common[:20]]
        grains = Counter(grain for grain, _ in filter(None, forms))
        return max(grains, key=grains.__getitem__, default="day")


@dataclass(eq=False)
class Table:
    title: str
    shown: str
    source: Source
    pieces: Sequence[Piece] = field(repr=False)
    sample: str
    """The temporary table that holds its rows."""
    rows: int
    fields: list[Field] = field(default_factory=list)

    @classmethod
    def of(cls, sample: str, pieces: Sequence[Piece], source: Source) -> Table:
        """With the columns that all the pieces have, not yet profiled."""
        first = pieces[0]
        title = first.title if all(piece.title == first.title for piece in pieces) else ""
        shown = first.shown if len(pieces) == 1 else ", ".join(source.paths)
        table = cls(title, shown, source, pieces, sample, sum(len(piece.rows) for piece in pieces))
        shared = frozenset.intersection(*(piece.header for piece in pieces))
        names = [name for name in first.part.columns if folded(name) in shared]
        table.fields = [Field(table, name, f"{sample}_{position}") for position, name in enumerate(names)]
        return table

    def cells(self) -> pa.Table:
        """Each field's text, and each row's `line` and `file`, which is the number of its piece."""
        return pa.concat_tables(
            piece.rows.select(["__line", *(folded(each.name) for each in self.fields)])
            .rename_columns(["line", *(each.text for each in self.fields)])
            .append_column("file", pa.repeat(integers([number])[0], len(piece.rows)))
            for number, piece in enumerate(self.pieces)
        )

    @property
    def partial(self) -> bool:
        return any(piece.partial or piece.unopened for piece in self.pieces)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(
            word for word in vocabulary.words(self.title) if word not in ("dim", "fact", "tbl", "lookup")
        )
