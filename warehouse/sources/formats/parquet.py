"""Read a Parquet file. Its lines are its rows' numbers."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from cubemine.sql.errors import LoadError
from cubemine.warehouse.sources import limits
from cubemine.warehouse.sources.arrow_text import typed_part
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.streams import Sample

_BATCH_ROWS = 65_536
_SAMPLED_GROUPS = 8
_BYTES_A_CELL = 8


def read_parquet(file: IO[bytes], shown: str, sample: Sample | None) -> Part:
    with _explained(shown):
        table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
        schema = table.schema_arrow
        limits.check_columns(len(schema.names), shown)

    def batches() -> Iterator[pa.RecordBatch]:
        with _explained(shown):
            for batch in _sampled(table, sample) if sample else table.iter_batches(_BATCH_ROWS):
                batch.validate(full=True)
                yield batch

    return typed_part("", pa.RecordBatchReader.from_batches(schema, batches()))


def _sampled(table: pyarrow.parquet.ParquetFile, sample: Sample) -> Iterator[pa.RecordBatch]:
    rows = max(1, sample.size // (_BYTES_A_CELL * max(1, len(table.schema_arrow))))
    if table.metadata.num_rows <= rows:
        yield from table.iter_batches(_BATCH_ROWS)
        return
    sample.partial = True
    last = table.num_row_groups - 1
    groups = sorted({last * place // (_SAMPLED_GROUPS - 1) for place in range(_SAMPLED_GROUPS)})
    for group in groups:
        yield from itertools.islice(table.iter_batches(max(1, rows // len(groups)), row_groups=[group]), 1)


@contextmanager
def _explained(shown: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).strip().removesuffix(".")
        raise LoadError(f"Cannot read {shown} as Parquet: {cause}. Copy or export it again.") from None
