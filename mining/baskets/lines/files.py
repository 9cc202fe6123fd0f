"""Files to mine: tables, which are read as a load reads them, and files of one basket a line."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.baskets.lines.table import Transactions
from cubemine.mining.features.table.files import TypedFile, read_typed
from cubemine.sql.errors import QueryError
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.sources.readers import read_text
from cubemine.warehouse.sources.sifting.layout import find_header, is_value

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
# A load's reader takes these as tables, or says why it cannot.
_NEVER_BASKETS = re.compile(r"\.(xls[xmb]?|ods|zip|jsonl?|ndjson|sqlite3?|db|xml|html?|pdf)(\.(gz|bz2|xz))?$")
_LINES_LOOKED_AT = 1000
_FEW_LINES = 10
_MOSTLY = 0.9
_LINE_END = " \r\n"


def read_lines(path: Path, given: Transactions, revenue: str | None) -> TypedFile:
    """A row for each item in a basket."""
    if not (given.basket or given.customer or _NEVER_BASKETS.search(path.name.lower())):
        text = read_text(path)
        separator = max(_SEPARATORS, key=text.count)
        if separator not in text:
            separator = "," if ".csv" in map(str.lower, path.suffixes) else " "
        rows = _rows(text, separator, path)
        first = list(islice(rows, _LINES_LOOKED_AT))
        if not _is_table(first, given):
            parted_by = _SEPARATORS.get(separator, "spaces")
            note = f"{path.name} was read as one basket a line, with {parted_by} between items."
            return TypedFile(_basket_lines([*first, *rows]), False, {}, [note])
    typed = [given.time or "time", given.quantity or "quantity", revenue or "revenue"]
    return read_typed(path, (), typed=typed)


def _rows(text: str, separator: str, path: Path) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if separator == " ":
        yield from map(str.split, lines)
        return
    rows = csv.reader(
        (f"{line.rstrip(_LINE_END)}\n" for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    try:
        yield from rows
    except csv.Error as error:
        raise QueryError(f"Cannot read line {rows.line_num} of {path}: {error}. Check its quotes.") from None


def _is_table(rows: list[list[str]], given: Transactions) -> bool:
    """Whether there is a header. Read as baskets, a table would give plausible nonsense."""
    for names in (set(map(folded, row)) for row in rows[:_FEW_LINES]):
        if folded(given.item) in names and names & {"basket", "customer"}:
            return True
    if (at := find_header(rows)) is None:
        return False
    header = rows[at]
    others = [row for row in rows[at + 1 :] if any(row) and row != header]
    fitting = [row for row in others if len(row) == len(header)]
    names = set(filter(None, header))
    if len(names) < 2 or any(map(is_value, names)) or not all(map(names.isdisjoint, [*rows[:at], *others])):
        return False
    # Names over numbers or dates are a header, even with totals or broken rows below.
    if 2 * len(fitting) > len(others):
        columns = zip(*fitting, strict=True)
        if any(sum(map(is_value, column)) >= _MOSTLY * len(column) for column in columns):
            return True
    return all(header) and rows.count(header) == 1 and len(fitting) == len(others) >= _FEW_LINES


def _basket_lines(baskets: list[list[str]]) -> pa.Table:
    items = cells.strings(chain.from_iterable(baskets))
    lists = pa.LargeListArray.from_arrays(cells.integers(accumulate(map(len, baskets), initial=0)), items)
    return pa.table({"basket": pc.list_parent_indices(lists), "item": items})
