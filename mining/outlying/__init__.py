"""Outliers: among members and rows here, and among periods by way of `forecasting`."""

from cubemine.mining.outlying.finding import outliers
from cubemine.mining.outlying.result import OddOnes

__all__ = ["OddOnes", "outliers"]
