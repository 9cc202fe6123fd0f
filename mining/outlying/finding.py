"""Find what stands out: periods of a measure, members of a level, or rows."""

from __future__ import annotations

from collections.abc import Sequence

from cubemine.cubes.arguments import whole
from cubemine.cubes.cube import Cube
from cubemine.cubes.formulas.parsing import measure_of
from cubemine.cubes.levels import Levels
from cubemine.mining.features import FACT_ROWS, On
from cubemine.mining.outlying.periods.search import PeriodOutliers, period_outliers
from cubemine.mining.outlying.rows.result import RowOutliers
from cubemine.sql.errors import QueryError, suggest


def outliers(
    data: object,
    subject: str | None = None,
    *,
    on: On = None,
    by: str | Sequence[str] = (),
    every: str | None = None,
    top: int = 20,
    false_alarms: float = 0.05,
    score_all: bool = False,
    seed: int = 0,
) -> PeriodOutliers | RowOutliers:
    """Find the odd periods of a measure, or the odd members of a level, facts (`"rows"`) or rows of a table.

    For a table, `subject` is its key column, if it has one. `on` names what to compare by, and `by` who
    counts as a peer. `false_alarms` is the chance of any row at all where nothing is unusual.
    With `score_all`, every member or row is listed.

    >>> import pyarrow as pa
    >>> outliers(pa.table({"spend": [20, 22, 19, 21, 23, 18, 20, 24, 95]})).to_arrow()["spend"].to_pylist()
    [95]
    """
    top = whole("top", top)
    if not (isinstance(false_alarms, float) and 0 < false_alarms < 1):
        raise QueryError(f"`false_alarms` is a share between 0 and 1, such as 0.05, not {false_alarms!r}.")
    if isinstance(data, Cube) and subject is not None and _is_measure(data, subject):
        if on or score_all:
            raise QueryError(f"{subject} is a measure, and only members and rows take --on or --all.")
        return period_outliers(data, subject, by, every, top, false_alarms)
    if every:
        raise QueryError("--every is for a measure's outliers over time. Name a measure, or leave it out.")
    # It brings in scikit-learn and SciPy, which take a second to import.
    from cubemine.mining.outlying.rows.search import row_outliers

    return row_outliers(data, subject, on, by, top, false_alarms, score_all, seed)


def _is_measure(cube: Cube, name: str) -> bool:
    fact = cube.star.fact(cube.fact)
    levels = Levels.of(cube.star, fact)
    if measure_of(fact, name):
        return True
    if name == FACT_ROWS or levels.get(name) or any(each.name == name for each in levels.all):
        return False
    if name.isidentifier():
        known = [*fact.measures, *(each.field for each in levels.all), FACT_ROWS]
        raise QueryError(f"Cube {fact.name!r} has no measure or level {name!r}. {suggest(name, known)}")
    return True
