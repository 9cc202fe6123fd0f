"""Measures and typed formulas: reading their text, checking it, and expanding it into terms."""
