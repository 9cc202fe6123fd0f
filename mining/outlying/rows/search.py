"""Score a population, and explain those who stand out."""

from collections.abc import Sequence

import pyarrow as pa

from cubemine.cubes.results import TableResult
from cubemine.mining.features import Features, On, Population, fit_features, open_population
from cubemine.mining.outlying.rows.judge import SQL, Judge, learn
from cubemine.mining.outlying.rows.peers import FEWEST_PEERS
from cubemine.mining.outlying.rows.reasons import reasons
from cubemine.mining.outlying.rows.result import RowOutliers
from cubemine.mining.words import counted, listing
from cubemine.sql.errors import QueryError

MOST_FEATURES = 120
MOST_EXPLAINED = 10_000


def row_outliers(
    data: object,
    subject: str | None,
    on: On,
    by: str | Sequence[str],
    top: int,
    false_alarms: float,
    score_all: bool,
    seed: int,
) -> RowOutliers:
    if top > MOST_EXPLAINED:
        raise QueryError(f"top can be at most {MOST_EXPLAINED:,}. For more, ask for every score (--all).")
    peers = [by] if isinstance(by, str) else list(by)
    with open_population(data, subject, on, carry=peers, not_on_spark="Finding outliers") as population:
        if len(population.variables) > MOST_FEATURES:
            count = len(population.variables)
            raise QueryError(f"{count:,} features are more than {MOST_FEATURES}. Name fewer (--on).")
        features = fit_features(population)
        judge = learn(population, features, false_alarms, abs(seed))
        return _found(population, features, judge, top, score_all)


def _found(
    population: Population, features: Features, judge: Judge, top: int, score_all: bool
) -> RowOutliers:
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

    noun = population.level and population.member
    judged = judge.judged
    notes = [*population.notes, *features.idle_notes()]
    if judged < population.size:
        notes.append(f"Not judged, having under {FEWEST_PEERS - 1} peers: {population.size - judged:,}.")
    names = list(dict.fromkeys(each.heading for each in population.variables))
    compared = listing(names) if len(names) <= 8 else f"{len(population.variables)} features"
    within = f" within each {listing(population.carried_names)}" if population.carried else ""
    verdict = {0: "none stands out", 1: "1 stands out"}.get(count, f"{count:,} stand out")
    summary = f"Of {counted(judged, noun or 'row')}, compared by {compared}{within}, {verdict}."
    if count > top and not score_all:
        summary += f" These are the oddest {top:,}."
    details = TableResult(table, tuple(notes))
    return RowOutliers(
        table, details.notes, paragraphs=(summary,), details=details, count=count, limit=judge.limit
    )
