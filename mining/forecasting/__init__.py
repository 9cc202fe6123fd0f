"""What is likely to happen to a measure: forecasts that add up, with ranges and reasons."""

from cubemine.mining.forecasting.forecasts import Forecast, forecast

__all__ = ["Forecast", "forecast"]
