"""Compile measures over a slice to SQL. Rows are grouped on integer codes, and names are attached last.

The compiler holds no connection. From the top: a `statement` ranks, names and orders `cells`; cells join
`blocks`, each of which is one pass over a fact; a block reads the `scans` that the `navigator` chooses.
"""
