"""Aggregate tables, chosen and refreshed by the load."""
