"""Compare an answer from Spark with DuckDB's."""

import pytest


def assert_same(found, expected, tolerance=1e-12):
    """The same rows, of the same types, in the same order. Only floats may differ, in their last digits."""
    found, expected = found.fetch(), expected.fetch()
    assert (found.columns, found.notes) == (expected.columns, expected.notes), (found, expected)
    for ours, theirs in zip(found.values, expected.values, strict=True):
        near = [pytest.approx(each, tolerance) if type(each) is float else each for each in theirs]
        assert list(ours) == near and all(map(isinstance, ours, map(type, theirs))), (ours, theirs)
