"""Arrays as Arrow. `pyarrow.array` would take half a second to import pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cubemine.mining.series.arrays import Ints

if TYPE_CHECKING:
    import pyarrow as pa


def arrow_array(values: np.ndarray) -> pa.Array:
    """NaN becomes null."""
    import pyarrow as pa

    values = np.ascontiguousarray(values)
    known = np.packbits(np.isfinite(values), bitorder="little")
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(known), pa.py_buffer(values)])


def arrow_texts(texts: Sequence[str], choices: Ints) -> pa.Array:
    """The chosen one of `texts`, for each row."""
    import pyarrow as pa

    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    distinct = pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))
    return distinct.take(arrow_array(choices))
