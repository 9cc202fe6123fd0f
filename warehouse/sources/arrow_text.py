"""Write typed Arrow columns as text, so that every source is stored and read back in one way."""

import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.warehouse.sources.cells import numbered, strings, text_of, trimmed
from cubemine.warehouse.sources.parts import Part

# Beyond 15 digits a binary float holds only noise: 0.1 + 0.2 is meant as 0.3.
_NOISY_FLOAT = r"^-?[0.]*[1-9](\.?\d){15}"


def typed_part(name: str, reader: pa.RecordBatchReader, first_line: int = 1) -> Part:
    """A part whose lines are the rows' numbers."""
    typed = tuple(field.name.strip() for field in reader.schema if _is_number_or_date(field.type))
    columns = tuple(column.strip() for column in reader.schema.names)
    return Part(name, columns, _batches(reader, first_line), typed)


def _is_number_or_date(kind: pa.DataType) -> bool:
    if getattr(kind, "type_name", None) == "numeric":  # PostgreSQL's, which comes as text.
        return True
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal
    return any(test(kind) for test in tests)


def _batches(reader: pa.RecordBatchReader, line: int) -> Iterator[list[pa.Array]]:
    for batch in reader:
        yield numbered([*map(as_text, batch.columns)], pa.arange(line, line + len(batch)))
        line += len(batch)


def as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_text(values.dictionary_decode())
    if isinstance(kind, pa.OpaqueType):
        return as_text(values.storage)
    if pa.types.is_floating(kind):
        return _float_text(values)
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_date(kind):
        return values.cast(pa.string())
    if pa.types.is_timestamp(kind) and kind.tz:
        return values.cast(pa.timestamp(kind.unit, "UTC")).cast(pa.string())
    try:
        text = (
            values.cast(pa.string()) if not isinstance(kind, pa.BaseExtensionType) else _python_text(values)
        )
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        text = _python_text(values)
    return trimmed(text)


def _float_text(values: pa.Array) -> pa.Array:
    text = pc.if_else(pc.is_nan(values), pa.nulls(len(values), pa.string()), values.cast(pa.string()))
    if (pc.max(pc.binary_length(text)).as_py() or 0) <= 15 and b"e" not in text_of(text):
        return text
    long = pc.or_(pc.match_substring_regex(text, _NOISY_FLOAT), pc.match_substring(text, "e+"))
    if not long.true_count:
        return text
    # Whole numbers may be ids, so they keep every digit.
    numbers = values.filter(long).to_pylist()
    shorter = [f"{number:.0f}" if number.is_integer() else f"{number:.15g}" for number in numbers]
    return pc.replace_with_mask(text, long, strings(shorter))


def _python_text(values: pa.Array) -> pa.Array:
    def written(value: object) -> str | None:
        match value:
            case None:
                return None
            case bytes():
                return value.hex()
            case list() | dict():
                return json.dumps(value, default=str, ensure_ascii=False)
            case _:
                return str(value)

    return pa.array(map(written, values.to_pylist()), pa.string())
