"""Read comma-separated text."""

import csv
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources.parts import Part


def read_delimited(path: Path, shown: str, source: Source) -> Part:
    with path.open(encoding=source.encoding or "utf-8-sig", errors="replace", newline="") as text:
        header = next(csv.reader(text, delimiter=source.delimiter or ","), [])
    batches = _batches(path, shown, source, len(header)) if header else iter(())
    return Part("", tuple(name.strip() for name in header), batches)


def _batches(path: Path, shown: str, source: Source, width: int) -> Iterator[list[pa.Array]]:
    names = [str(position) for position in range(width)]
    line = 2
    try:
        for batch in pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, encoding=source.encoding or "utf8"),
            pyarrow.csv.ParseOptions(delimiter=source.delimiter or ",", newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ):
            cells = [pc.utf8_trim_whitespace(column) for column in batch.columns]
            yield [*cells, pa.arange(line, line + len(batch)), pa.nulls(len(batch), pa.string())]
            line += len(batch)
    except pa.ArrowInvalid as error:
        raise LoadError(f"Cannot read {shown}: {error}") from None
