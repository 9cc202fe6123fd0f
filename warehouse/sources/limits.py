"""Limits on what a file may hold. Each is far above real use, and stops a wrong file from filling memory."""

from cubemine.sql.errors import LoadError

LINE_BYTES = 16 * 2**20
COLUMNS = 2_000
PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 256 * 2**20
WORKBOOK_BYTES = 4 * 2**30
SHEET_CELLS = 200_000_000


def check_columns(count: int, shown: str) -> None:
    if count > COLUMNS:
        raise LoadError(
            f"{shown} has {count:,} columns, and the limit is {COLUMNS:,}. Export fewer columns, "
            "or check that its lines end with line breaks."
        )


def check_unpacked(unpacked: int, packed: int, shown: str) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, PACKING_RATIO * packed):
        raise LoadError(
            f"{shown} unpacks to more than {PACKING_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it yourself and load the result."
        )
