"""Outliers over time: periods that departed from their series' trend and season."""
