"""Outliers among the members of a level, the facts, or the rows of a table."""
