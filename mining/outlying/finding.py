"""Find what stands out: periods of a measure, members of a level, or rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cubemine.cubes.cube import Cube
from cubemine.cubes.formula_text import measure_of
from cubemine.cubes.levels import Levels
from cubemine.mining.features import FACT_ROWS, Features, On, Population, fit_features, open_population
from cubemine.mining.forecasting.outliers_over_time import Outliers, outliers_over_time
from cubemine.mining.forecasting.words import counted, listing
from cubemine.mining.outlying.judge import FEWEST_PEERS, SQL, Judge, learn
from cubemine.mining.outlying.reasons import reasons
from cubemine.mining.outlying.result import OddOnes
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    pass

MOST_FEATURES = 120
MOST_EXPLAINED = 10_000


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
) -> Outliers | OddOnes:
    """Find the odd periods of a measure, or the odd members of a level, facts (`"rows"`) or rows of a table.

    For a table, `subject` is its key column, if it has one. `on` names what to compare by, and `by` who
    counts as a peer. `false_alarms` is the chance of any row at all where nothing is unusual.
    With `score_all`, every member or row is listed.

    >>> import pyarrow as pa
    >>> outliers(pa.table({"spend": [20, 22, 19, 21, 23, 18, 20, 24, 95]})).to_arrow()["spend"].to_pylist()
    [95]
    """
    if not (isinstance(top, int) and top >= 1):
        raise QueryError(f"`top` is a whole number from 1, not {top!r}.")
    if not (isinstance(false_alarms, float) and 0 < false_alarms < 1):
        raise QueryError(f"`false_alarms` is a share between 0 and 1, such as 0.05, not {false_alarms!r}.")
    if isinstance(data, Cube) and subject is not None and _is_measure(data, subject):
        if on or score_all:
            raise QueryError(f"`on` and `score_all` are for members and rows, but {subject!r} is no level.")
        return outliers_over_time(data, subject, by, every, top, false_alarms)
    if every:
        raise QueryError("`every` is for a measure's outliers over time. Name a measure, or leave it out.")
    if top > MOST_EXPLAINED:
        raise QueryError(f"top can be at most {MOST_EXPLAINED:,}. For more, ask for every score (--all).")
    if isinstance(data, Cube):
        with data.open() as bound:
            bound.engine.refuse_on_cluster("Outliers among members and rows")
    peers = [by] if isinstance(by, str) else list(by)
    with open_population(data, subject, on, carry=peers) as population:
        if len(population.variables) > MOST_FEATURES:
            count = len(population.variables)
            raise QueryError(f"{count:,} features are more than {MOST_FEATURES}. Name fewer (--on).")
        features = fit_features(population)
        judge = learn(population, features, false_alarms, abs(seed))
        return _found(population, features, judge, top, score_all)


def _is_measure(cube: Cube, name: str) -> bool:
    fact = cube.star.fact(cube.fact)
    levels = Levels.of(cube.star, fact)
    names_level = name == FACT_ROWS or levels.get(name) or any(each.name == name for each in levels.all)
    return bool(measure_of(fact, name)) or not names_level


def _found(population: Population, features: Features, judge: Judge, top: int, score_all: bool) -> OddOnes:
    import pyarrow as pa

    engine, scores = population.engine, judge.scores()
    count = engine.keep("standing_out", SQL["standing_out"].fill(scores=scores), limit=judge.limit)
    oddest = engine.arrow(SQL["oddest"], most=MOST_EXPLAINED if score_all else top).to_pylist()
    explained = [reasons(judge, features, row) for row in oddest]
    words = pa.table(
        {
            "code": pa.array([row["code"] for row in oddest], pa.int64()),
            "features": pa.array([[name for name, _ in each] for each in explained], pa.list_(pa.string())),
            "reason": pa.array(["; ".join(text for _, text in each) for each in explained], pa.string()),
        }
    )
    with engine.viewing("words", words):
        if score_all:
            table = population.answer(str(SQL["every_score"].fill(rows=population.rows, scores=scores)))
        else:
            table = population.answer(str(SQL["explained"]), ["score DESC"])

    noun = population.member if population.level else "row"
    judged = judge.judged
    notes = [*population.notes, *(note for note in features.notes() if note.endswith("plays no part."))]
    if judged < population.size:
        notes.append(f"Not judged, having under {FEWEST_PEERS - 1} peers: {population.size - judged:,}.")
    names = list(dict.fromkeys(each.heading for each in population.variables))
    compared = listing(names) if len(names) <= 8 else f"{len(population.variables)} features"
    within = f" within each {listing(population.carried_names)}" if population.carried else ""
    verdict = {0: "none stands out", 1: "1 stands out"}.get(count, f"{count:,} stand out")
    summary = f"Of {counted(judged, noun or 'row')}, compared by {compared}{within}, {verdict}."
    if count > top and not score_all:
        summary += f" These are the oddest {top:,}."
    return OddOnes(table, tuple(notes), summary=summary, count=count, limit=judge.limit)
