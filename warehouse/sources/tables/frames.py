"""Tables passed in from Python: pandas, or anything that offers an Arrow stream."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError
from cubemine.warehouse.sources.arrow_text import typed_part
from cubemine.warehouse.sources.parts import Version
from cubemine.warehouse.sources.tables.spool import Spool


def frame_versions(given: object, engine: Engine) -> list[Version]:
    """A table stands for one file, overwritten each time; a mapping of names to tables, for several."""
    named = given if isinstance(given, Mapping) else {"table": given}
    return [
        Spool(engine, typed_part("", _stream(named[name]))).version(f"<{name}>")
        for name in sorted(named, key=str)
    ]


def _stream(table: Any) -> pa.RecordBatchReader:
    if "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame):
        frame = table.reset_index() if any(table.index.names) else table
        columns = [_array(frame.iloc[:, position]) for position in range(frame.shape[1])]
        table = pa.table(columns, names=list(map(str, frame.columns)))
    if not hasattr(table, "__arrow_c_stream__"):
        raise LoadError(f"A source must be a DataFrame or an Arrow table, not {type(table).__name__}.")
    stream = pa.RecordBatchReader.from_stream(table)
    if not stream.schema.names:
        raise LoadError("A table passed as a source has no columns.")
    return stream


def _array(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # A column of mixed types, as spreadsheets give.
        return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
