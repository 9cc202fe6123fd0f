"""Propose measures, from what each column of numbers means."""
