"""Read JSON Lines: one object on each line. Numbers keep the digits that they were written with."""

import json
from collections.abc import Iterator
from typing import Any

from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import cells, limits
from cubemine.warehouse.sources.cells import Batch
from cubemine.warehouse.sources.parts import Part
from cubemine.warehouse.sources.streams import Stream, text_blocks, undecodable


class _Number(str):
    """The text of a JSON number."""


Record = tuple[int, dict[str, str], str]
"""A line, its cells by column, and its problem."""

_decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=str).decode


def read_json_lines(stream: Stream, source: Source) -> Part:
    """Any line may bring a new key, so the file is read once for its columns and again for its rows."""
    is_number: dict[str, bool] = {}
    for records, _ in _records(stream, source):
        for _, record, _ in records:
            for column, text in record.items():
                is_number[column] = is_number.get(column) or type(text) is _Number
        limits.check_columns(len(is_number), stream.shown)
    typed = tuple(column for column, numeric in is_number.items() if numeric)
    part = Part("", tuple(is_number), iter(()), typed, habits=",")

    def batches() -> Iterator[Batch]:
        for records, blank_lines in _records(stream, source):
            part.skipped += blank_lines
            yield [
                *(cells.strings([row.get(column, "") for _, row, _ in records]) for column in part.columns),
                cells.integers(line for line, _, _ in records),
                cells.strings(problem for _, _, problem in records),
            ]

    part.batches = batches()
    return part


def _records(stream: Stream, source: Source) -> Iterator[tuple[list[Record], int]]:
    """Each block's records, and how many of its lines were blank."""
    first_line = 1
    for block, _ in text_blocks(stream, source.encoding):
        lines = block.splitlines()
        records = []
        for line, data in enumerate(lines, first_line):
            try:
                text = data.decode().strip(cells.BLANKS)
            except UnicodeDecodeError as error:
                raise undecodable(f"{stream.shown}, line {line},", error) from None
            if text:
                records.append(_record(line, text))
        first_line += len(lines)
        yield records, len(lines) - len(records)


def _record(line: int, text: str) -> Record:
    try:
        value = _decode(text)
        if isinstance(value, dict):
            return line, _flattened(value, ""), ""
    except json.JSONDecodeError as error:
        return line, {}, f"the line is not JSON ({error.msg}, character {error.colno})"
    except RecursionError:
        return line, {}, "the line is nested too deeply"
    return line, {}, "the line is not a JSON object"


def _flattened(record: dict[str, Any], prefix: str) -> dict[str, str]:
    """A nested object's keys become columns such as `customer.city`. A list stays JSON."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[prefix + key] = value
        elif isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return flat
