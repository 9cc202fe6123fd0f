"""A seeded retail data set, and a walk through it."""

from cubemine.demo.folder import write
from cubemine.demo.walk import run

__all__ = ["run", "write"]
