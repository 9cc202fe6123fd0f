"""Label rows in NumPy, a batch at a time: for many centres or cuts, or rows that are in memory."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cubemine.mining.clustering.points.labellers import Labeller, Nearest, Tree
from cubemine.mining.clustering.points.spaces import Labels
from cubemine.mining.features import Floats, Population
from cubemine.mining.features.batches import in_parallel, numbers

_SCORES_IN_BLOCK = 2**17
_MOST_ROWS_IN_BLOCK = 2**15


def label_in_batches(
    population: Population, labeller: Labeller, values: list[str], held: Iterable[pa.RecordBatch] | None
) -> list[Floats]:
    """Arrays of the labels that rows have, their counts, and their means of each of `values`."""
    space, engine = labeller.space, population.engine
    keys = [] if population.keeps_order else ["code"]
    columns = ", ".join([*(f"{sql} AS v{at}" for at, sql in enumerate(values)), *keys])
    places = [values.index(each.sql) for each in space.inputs]

    def work(batch: pa.RecordBatch) -> tuple[pa.RecordBatch, Floats]:
        inputs = [numbers(batch[at]) for at in places]
        if isinstance(labeller, Tree):
            labels = _down(inputs, labeller) + 1
        else:
            labels = _nearest(inputs, len(batch), labeller) + 1
        sizes = np.bincount(labels, minlength=labeller.k + 1)
        totals = [(sizes, sizes), *(_sums(batch[at], labels, sizes) for at in range(len(values)))]
        # pa.array would import pandas.
        column = pa.Array.from_buffers(pa.int32(), len(batch), [None, pa.py_buffer(labels.astype(np.int32))])
        return batch.select(keys).append_column("label", column), np.array(totals, float)

    rows = held or f"SELECT {columns} FROM {space.points(population.rows)}"
    labelled, totals = [], np.zeros((1 + len(values), 2, labeller.k + 1))
    for batch, of_batch in in_parallel(engine, work, rows):
        labelled.append(batch)
        totals += of_batch
    population.take_labels(pa.Table.from_batches(labelled))
    labels = np.flatnonzero(totals[0, 0])
    sums, counts = totals[:, 0, labels], totals[:, 1, labels]
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    return [labels.astype(float), sums[0], *means[1:]]


def _sums(column: pa.Array, labels: Labels, sizes: Labels) -> tuple[Floats, Labels]:
    """For each label, the sum of the values that are there, and their count."""
    if column.null_count:
        labels = labels[column.is_valid().to_numpy(zero_copy_only=False)]
        column, sizes = column.drop_null(), np.bincount(labels, minlength=len(sizes))
    sums = np.zeros(len(sizes))
    np.add.at(sums, labels, numbers(column))
    return sums, sizes


def _down(columns: list[Floats], tree: Tree) -> Labels:
    inputs = zip(columns, tree.space.inputs, strict=True)
    return tree.of(np.array([(column - each.origin) * each.factor for column, each in inputs]).T)


def _nearest(columns: list[Floats], count: int, labeller: Nearest) -> Labels:
    choose = labeller.space.chooser(labeller.centres)
    # Every block has one shape, so that a row's place in the stream cannot change how its scores round.
    rows = min(2 ** (_SCORES_IN_BLOCK // len(labeller.centres)).bit_length(), _MOST_ROWS_IN_BLOCK)
    block, nearest = np.ones((len(columns) + 1, rows)), np.empty(count, np.intp)
    for start in range(0, count, rows):
        size = min(rows, count - start)
        for line, column in zip(block, columns, strict=False):
            line[:size] = column[start : start + size]
        nearest[start : start + size] = choose(block)[:size]
    return labeller.clusters[nearest]
