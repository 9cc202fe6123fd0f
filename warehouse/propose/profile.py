"""Profile a table's sample: each column's kind, empties, distinct values, range and suspicious values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from cubemine.sql import Engine, listed, literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.rows.columns import read_by_file
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.sampling import Piece
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.sources.sifting.layout import is_value
from cubemine.warehouse.spelling import Column, Kind, Spelling, as_id, decide
from cubemine.warehouse.spelling.date_forms import form_of

SQL = steps("profile")
_MISSING = {
    "null",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "nat",
    "none",
    "nil",
    "-",
    "--",
    "?",
    ".",
    r"\n",
    "unknown",
}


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
    is_whole: bool = False
    common: list[str] = field(default_factory=list)
    unread: dict[str, int] = field(default_factory=dict)
    """Values that are not of the column's kind."""
    far: float | None = None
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

    @property
    def refers_to(self) -> tuple[str, str] | None:
        return self.table.pieces[0].references.get(folded(self.name))

    @property
    def is_id(self) -> bool:
        """A foreign key, or by its name: `Order ID` and `id_client`, but not `number of items`."""
        if self.refers_to and not self.has(*vocabulary.DATES):
            return True
        ends = self.words[-1:] + (
            self.words[:1] if not self.has("of") and self.words[:1] != ("number",) else ()
        )
        is_numbering = self.words[:1] == ("number",) and self.has(*vocabulary.ORDERS) and not self.has("of")
        is_plural = self.name.lower().endswith("s")
        return not vocabulary.IDS.isdisjoint(ends) or (is_numbering and not is_plural)

    @property
    def subject(self) -> tuple[str, ...]:
        """What it is the id or the name of."""
        return tuple(
            word for word in self.words if word == "sku" or word not in vocabulary.IDS | vocabulary.NAMES
        )

    @property
    def is_all_missing(self) -> bool:
        return all(text.lower() in _MISSING for text in self.common)

    @property
    def missing_marks(self) -> list[str]:
        if self.kind == "text":
            # NA may be a territory, but these are only ever a database's word for empty.
            return [text for text in self.common if text in ("NULL", "null", r"\N", "nan", "NaN")]
        return [text for text in self.unread if text.lower() in _MISSING]


@dataclass(eq=False)
class Table:
    title: str
    shown: str
    source: Source
    pieces: Sequence[Piece] = field(repr=False)
    sample: str
    rows: int = 0
    fields: list[Field] = field(default_factory=list)

    @property
    def partial(self) -> bool:
        return any(piece.partial or piece.unopened for piece in self.pieces)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(
            word for word in vocabulary.words(self.title) if word not in ("dim", "fact", "tbl", "lookup")
        )


def profiled(engine: Engine, sample: str, pieces: Sequence[Piece], source: Source) -> Table:
    first = pieces[0]
    shown = first.shown if len(pieces) == 1 else ", ".join(source.paths)
    titles = {piece.title for piece in pieces}
    table = Table(first.title if len(titles) == 1 else "", shown, source, pieces, sample)
    shared = frozenset.intersection(*(piece.header for piece in pieces))
    names = [name for name in first.part.columns if folded(name) in shared]
    table.fields = [Field(table, name, f"{sample}_{position}") for position, name in enumerate(names)]
    _store(engine, table)
    table.rows = engine.value(f"SELECT count(*) FROM {sample}")
    columns = []
    for each in table.fields:
        value = _reading(engine, each)
        columns += [f"{as_id(each.text)} AS {each.text}", f"{value} AS {each.value}"]
    engine.keep(sample, f"SELECT file, {', '.join(columns)} FROM {sample}")
    for each in table.fields:
        _summarise(engine, each)
    return table


def _store(engine: Engine, table: Table) -> None:
    columns = ", ".join(f"{each.text} TEXT" for each in table.fields)
    engine.run(f"CREATE TEMP TABLE {table.sample} (file INTEGER, line BIGINT, {columns})")
    names = [folded(each.name) for each in table.fields]
    for number, piece in enumerate(table.pieces):
        rows = piece.rows.select(["__line", *names])
        with engine.viewing("piece", rows.rename_columns(["line", *(each.text for each in table.fields)])):
            engine.run(f"INSERT INTO {quote(table.sample)} SELECT {number}, * FROM piece")


def _reading(engine: Engine, each: Field) -> str:
    """Settle a field's kind, and return SQL for its values."""
    table = each.table
    each.common = engine.column(SQL["common_values"].fill(text=each.text, table=table.sample))
    marks = [text for text in each.common if text.lower() in _MISSING]
    values = [text for text in each.common if text not in marks]
    text = f"CASE WHEN {each.text} NOT IN {listed(marks)} THEN {each.text} END" if marks else each.text
    spellings = _spellings(engine, each, text, _possible_kinds(each, values))
    each.kind = next(iter(spellings)).kind if spellings else "text"
    if each.kind == "text":
        return "CAST(NULL AS DOUBLE)"
    return read_by_file(spellings, text, "file", "DOUBLE" if each.kind == "number" else "TIMESTAMP", None)


def _possible_kinds(each: Field, values: Sequence[str]) -> tuple[Kind, ...]:
    def mostly(marks: Sequence[object]) -> bool:
        return 2 * sum(map(bool, marks)) > len(marks)

    values = values[:40]
    says_date = each.has(*vocabulary.DATES, "day", "month", "period") or each.words[-1:] == ("at",)
    if says_date and mostly([form_of(text, numbers_too=True) for text in values]):
        return ("date",)
    if not each.is_id and mostly([form_of(text, numbers_too=False) for text in values]):
        return ("number", "date", "text")
    bare = [
        text.strip("ABCDEFGHIJKLMNOPQRSTUVWXYZkrzłčst ").replace("e", "").replace("E", "") for text in values
    ]
    if each.is_id or not mostly([is_value(text) for text in bare]):
        return ()
    return (
        ("number",)
        if each.has(*vocabulary.REVENUES, *vocabulary.QUANTITIES)
        and mostly([is_value(text) for text in values])
        else ("number", "text")
    )


def _spellings(engine: Engine, each: Field, text: str, kinds: tuple[Kind, ...]) -> dict[Spelling, list[int]]:
    table, name = each.table, folded(each.name)
    pieces = dict(enumerate(table.pieces))
    column = Column(
        each.name,
        f"SELECT file, line, {text} AS text FROM {table.sample}",
        {file: piece.shown for file, piece in pieces.items()},
        [file for file, piece in pieces.items() if name in map(folded, piece.part.typed)],
        table.source,
        {file: piece.part.habits for file, piece in pieces.items()},
    )
    # A column that is in doubt is still profiled, under any one reading.
    any_reading = replace(table.source, date_format="%d/%m/%Y", decimal=".")
    for source in (table.source, any_reading) if kinds else ():
        try:
            found = decide(engine, replace(column, source=source), kinds, ())
        except LoadError as error:
            each.doubt = each.doubt or str(error)
        else:
            return {one: [file for file in found if found[file] == one] for one in set(found.values())}
    return {}


def _summarise(engine: Engine, each: Field) -> None:
    slots = {"text": each.text, "value": each.value, "table": each.table.sample}
    each.filled, each.distinct, each.least, each.most, each.length = engine.row(
        SQL["text_summary"].fill(**slots)
    )
    if each.kind == "text":
        return
    is_whole = f"{each.value} = round({each.value})" if each.kind == "number" else literal(None) + "::BOOLEAN"
    each.least, each.most, each.is_whole = engine.row(SQL["value_summary"].fill(is_whole=is_whole, **slots))
    each.unread = dict(engine.rows(SQL["unread_values"].fill(**slots)))
    if each.kind == "number":
        each.far = next(iter(engine.column(SQL["far_values"].fill(**slots))), None)


def written_grain(each: Field) -> str:
    """`month` for dates written as 2024-03, and so on."""
    forms = [form_of(text, numbers_too=True) for text in each.common[:20]]
    return next(iter(Counter(form[0] for form in forms if form).most_common(1)), ("day", 0))[0]
