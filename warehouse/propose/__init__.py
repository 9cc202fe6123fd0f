"""Propose a model for data that has none."""
