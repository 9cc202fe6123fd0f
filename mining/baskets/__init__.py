"""Itemsets, rules and sequences."""

__all__: list[str] = []
