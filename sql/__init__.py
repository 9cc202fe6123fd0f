"""SQL text, and the one door to the engine that runs it."""

from cubemine.sql.engine import Engine
from cubemine.sql.limits import Limit
from cubemine.sql.quoting import listed, literal, numbered, quote
from cubemine.sql.steps import Step, steps

__all__ = ["Engine", "Limit", "Step", "listed", "literal", "numbered", "quote", "steps"]
