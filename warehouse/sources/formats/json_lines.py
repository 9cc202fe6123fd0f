"""Read JSON Lines: one object on each line. Numbers keep the digits that they were written with."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import pyarrow as pa

from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.cells import Batch
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.streams import Stream, text_blocks

Record = dict[str, Any]
"""Numbers are the bytes that they were written with, which tells them from text at no cost."""

_DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str)
_MOST_DEPTH = 100
_TOO_DEEP = "the line is nested too deeply"
_PACKING = pa.ipc.IpcWriteOptions(compression="zstd")


def read_json_lines(stream: Stream, source: Source) -> Part:
    """Any line may bring a new key, so the rows wait, compressed, until all the columns are known."""
    is_number: dict[str, bool] = {}
    held: list[pa.Buffer] = []
    first_line, blank_lines = 1, 0
    for block, _ in text_blocks(stream, source.encoding):
        lines = block.splitlines()
        numbers, records, problems = _records(lines, first_line)
        first_line, blank_lines = first_line + len(lines), blank_lines + len(lines) - len(records)
        texts: dict[str, pa.Array] = {}
        for column, values in _columns(records, ""):
            kinds = set(map(type, values))
            is_number[column] = is_number.get(column, False) or bytes in kinds
            limits.check_columns(len(is_number), stream.shown)
            if kinds == {str}:
                text = cells.strings(values)
            else:
                text = cells.trimmed(
                    cells.encoded_strings(values if kinds == {bytes} else [*map(_text, values)])
                )
            # The key "a.b" in one line and the nested keys a and b in another are one column.
            texts[column] = text.fill_null(texts[column]) if column in texts else text
        held.append(_packed(texts, cells.integers(numbers), cells.strings(problems)))

    def batches() -> Iterator[Batch]:
        while held:
            batch = pa.ipc.open_stream(held.pop(0)).read_next_batch()
            *columns, lines, problems = batch.columns
            found = dict(zip(batch.schema.names, columns, strict=False))
            empty = pa.nulls(len(lines), pa.string())
            yield [*(found.get(column, empty) for column in is_number), lines, problems]

    typed = tuple(column for column, numeric in is_number.items() if numeric)
    return Part("", tuple(is_number), batches(), typed, habits=",", skipped=blank_lines)


def _packed(texts: dict[str, pa.Array], lines: pa.Array, problems: pa.Array) -> pa.Buffer:
    batch = pa.RecordBatch.from_arrays([*texts.values(), lines, problems], [*texts, "line", "problem"])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=_PACKING) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def _records(lines: list[bytes], first_line: int) -> tuple[Sequence[int], list[Record], list[str]]:
    """The numbers of the lines that are not blank, their objects and their problems."""
    if records := _all_at_once(lines):
        return range(first_line, first_line + len(lines)), records, [""] * len(lines)
    texts = enumerate((line.decode().strip(cells.BLANKS) for line in lines), first_line)
    read = {number: _record(text) for number, text in texts if text}
    return list(read), [record for record, _ in read.values()], [problem for _, problem in read.values()]


def _all_at_once(lines: list[bytes]) -> list[Record] | None:
    """Lines that are all sound parse much faster as one list."""
    brackets = sum(max(map(bytes.count, lines, repeat(each)), default=0) for each in b"{[")
    if brackets > _MOST_DEPTH:
        return None
    try:
        records: list[Record] = _DECODER.decode((b"[%b]" % b",\n".join(lines)).decode())
    except (json.JSONDecodeError, RecursionError):
        return None
    return records if len(records) == len(lines) and set(map(type, records)) == {dict} else None


def _record(text: str) -> tuple[Record, str]:
    try:
        value, end = _DECODER.raw_decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except json.JSONDecodeError as error:
        return {}, f"the line is not JSON ({error.msg}, character {error.colno})"
    except RecursionError:
        return {}, _TOO_DEEP
    if not isinstance(value, dict):
        return {}, "the line is not a JSON object"
    if text.count("{") + text.count("[") > _MOST_DEPTH and _is_too_deep(value):
        return {}, _TOO_DEEP
    return value, ""


def _is_too_deep(record: Record) -> bool:
    values: list[Any] = [record]
    for _ in range(_MOST_DEPTH):
        holders = [each for each in values if isinstance(each, dict | list)]
        values = [*chain.from_iterable(each.values() if isinstance(each, dict) else each for each in holders)]
    return bool(values)


def _columns(records: list[Record], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    """A nested object's keys become columns such as `customer.city`."""
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = list(map(dict.get, records, repeat(key)))
        if dict not in map(type, values):
            yield prefix + key, values
            continue
        plain = [None if type(value) is dict else value for value in values]
        if any(value is not None for value in plain):
            yield prefix + key, plain
        yield from _columns([value if type(value) is dict else {} for value in values], f"{prefix}{key}.")


def _text(value: object) -> bytes:
    """A list stays JSON."""
    if isinstance(value, str):
        return value.encode(errors="replace")
    if isinstance(value, bytes | None):
        return value or b""
    return _text(json.dumps(value, ensure_ascii=False, default=bytes.decode))
