"""Compare an answer from Spark with DuckDB's."""

import pytest


def assert_same(found, expected, tolerance=1e-12):
    """The same rows, of the same types, in the same order. Only floats may differ, in their last digits."""
    found, expected = found.fetch(), expected.fetch()
    assert (found.columns, found.count, found.notes) == (expected.columns, expected.count, expected.notes)
    for ours, theirs in zip(found.values, expected.values, strict=True):
        assert list(map(type, ours)) == list(map(type, theirs))
        assert list(ours) == [
            pytest.approx(each, tolerance) if type(each) is float else each for each in theirs
        ]
