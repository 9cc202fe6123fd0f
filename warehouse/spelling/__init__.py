"""How a column of text spells its numbers or dates: decided from the whole column, and applied in SQL."""

from cubemine.warehouse.spelling.decide import as_id, decide, read_by_file, reading
from cubemine.warehouse.spelling.spelling import Column, Kind, Spelling

__all__ = ["Column", "Kind", "Spelling", "as_id", "decide", "read_by_file", "reading"]
