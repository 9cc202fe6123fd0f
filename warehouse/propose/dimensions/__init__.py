"""Propose dimensions: their levels, in order, and their names."""
