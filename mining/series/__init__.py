"""A measure by period and member, as arrays: what forecasts, explanations and outliers start from."""
