"""Why a measure differs between two periods or two slices."""

from cubemine.mining.explaining.explanations import Explanation, why

__all__ = ["Explanation", "why"]
