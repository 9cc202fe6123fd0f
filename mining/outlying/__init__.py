"""Outliers among a measure's periods, and among members or rows. `mining.outliers` is the function."""

from cubemine.mining.outlying.finding import outliers
from cubemine.mining.outlying.periods.search import PeriodOutliers
from cubemine.mining.outlying.rows.result import RowOutliers

__all__ = ["PeriodOutliers", "RowOutliers", "outliers"]
