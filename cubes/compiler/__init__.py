"""Compile measures over a slice to SQL. Rows are grouped on integer codes, and names are attached last.

The compiler holds no connection. A `view` becomes a `statement`, which ranks, names and orders `cells`.
Those join the `planner`'s `blocks`: each is one pass over the `scans` that the `navigator` chooses.
"""
