"""Clusters of members."""

__all__: list[str] = []
