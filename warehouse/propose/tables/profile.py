"""Profile a table's sample: each column's kind, empties, distinct values, range and suspicious values."""

from collections.abc import Iterable, Iterator, Sequence

from cubemine.sql import Engine, Step, steps
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose.tables.fields import Table
from cubemine.warehouse.propose.tables.kinds import settle_kind
from cubemine.warehouse.propose.tables.sampling import Piece
from cubemine.warehouse.spelling import Kind, as_id

SQL = steps("profile")
_CELLS_A_STATEMENT = 1_000_000
_NO_VALUES = (0, None, None, False, None)


def profiled(engine: Engine, sample: str, pieces: Sequence[Piece], source: Source) -> Table:
    """The pieces' rows are left in the temporary table `sample`."""
    table = Table.of(sample, pieces, source)
    with engine.viewing("pieces", table.cells()):
        engine.keep(sample, "FROM pieces")
    _summarise_texts(engine, table)
    columns = [
        f"{as_id(each.text)} AS {each.text}, {settle_kind(engine, each)} AS {each.value}"
        for each in table.fields
    ]
    engine.keep(sample, f"SELECT file, {', '.join(columns)} FROM {sample}")
    for kind in ("number", "date"):
        _summarise_values(engine, table, kind)
    return table


def _statements(step: str, table: Table, columns: Iterable[str]) -> Iterator[Step]:
    """A statement takes many columns at once, since starting one costs more than a short column does."""
    columns, count = list(columns), max(1, _CELLS_A_STATEMENT // max(table.rows, 1))
    for start in range(0, len(columns), count):
        yield SQL[step].fill(
            table=table.sample, columns=", ".join(columns[start : start + count]), as_id=as_id("written")
        )


def _summarise_texts(engine: Engine, table: Table) -> None:
    by_column = {each.text: each for each in table.fields}
    for statement in _statements("text_summaries", table, by_column):
        for column, *summary in engine.rows(statement):
            each = by_column[column]
            each.common, each.filled, each.distinct, each.least, each.most, each.length = summary


def _summarise_values(engine: Engine, table: Table, kind: Kind) -> None:
    fields = [each for each in table.fields if each.kind == kind]
    statements = _statements(f"{kind}_summaries", table, (each.value for each in fields))
    found = {column: summary for statement in statements for column, *summary in engine.rows(statement)}
    for each in fields:
        values, each.least, each.most, each.is_whole, each.far = found.get(each.value, _NO_VALUES)
        if values < each.filled:
            step = SQL["unread_values"].fill(text=each.text, value=each.value, table=table.sample)
            each.unread = dict(engine.rows(step))
