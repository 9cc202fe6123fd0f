"""A sample retail data set, and a walk through it."""

from cubemine.demo.folder import write

__all__ = ["write"]
