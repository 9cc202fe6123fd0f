"""Forecasts, explanations of change, and outliers over time."""

from cubemine.mining.forecasting.explanations import Explanation, why
from cubemine.mining.forecasting.forecasts import Forecast, forecast
from cubemine.mining.forecasting.outliers_over_time import Outliers

__all__ = ["Explanation", "Forecast", "Outliers", "forecast", "why"]
