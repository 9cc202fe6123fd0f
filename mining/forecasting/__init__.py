"""Forecasts, explanations of change, and outliers over time."""

__all__: list[str] = []
