"""Forecasts, explanations of change, and outliers over time."""

from cubemine.mining.forecasting.explanations import Explanation, why
from cubemine.mining.forecasting.forecasts import Forecast, forecast

__all__ = ["Explanation", "Forecast", "forecast", "why"]
