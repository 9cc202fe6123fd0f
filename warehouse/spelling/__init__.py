"""How a column of text spells its numbers or dates: decided from the whole column, and applied in SQL."""

from cubemine.warehouse.spelling.decide import Column, decide
from cubemine.warehouse.spelling.spelling import Kind, Spelling, as_id, reading

__all__ = ["Column", "Kind", "Spelling", "as_id", "decide", "reading"]
