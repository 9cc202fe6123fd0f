"""`train`: learn to predict one column, measure or level from the others."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cubemine.cubes.arguments import Names, names_in, whole
from cubemine.cubes.bound import BoundCube
from cubemine.cubes.cube import Cube
from cubemine.cubes.levels import Levels
from cubemine.mining.features import FACT_ROWS, IDS, LAST_COLUMN, Population, StoredTable
from cubemine.mining.features.cube import slices
from cubemine.mining.features.cube.meanings import meanings
from cubemine.mining.prediction.model.predictor import Predictor
from cubemine.mining.prediction.model.target import Costs, find_target
from cubemine.mining.prediction.preparing import populations
from cubemine.mining.prediction.preparing.examples import SQL, Examples, drawn, ranks, sampled
from cubemine.mining.prediction.preparing.folds import Answers, Split
from cubemine.mining.prediction.scoring.offers import Offer
from cubemine.mining.prediction.settings import SAMPLE_ROWS, checked_seed
from cubemine.sql.errors import QueryError, suggest

FEWEST_ROWS = 10
USUAL_FOLDS, MOST_FOLDS = 5, 50


def train(
    data: object,
    target: str | None = None,
    member: str | None = None,
    *,
    on: Names | None = None,
    ignore: Names = (),
    keep: Names = (),
    method: str = "auto",
    task: str | None = None,
    positive: object = None,
    costs: Costs | None = None,
    folds: int | None = None,
    time: str | None = None,
    sample: int = SAMPLE_ROWS,
    max_depth: int | None = None,
    seed: int = 0,
    offer_cost: float | None = None,
    worth: float | str | None = None,
    success: float | None = None,
) -> Predictor:
    """Learn to predict `target`, and measure how well that works on rows that were held out.

    `data` is a cube, with `member` as a level or "rows". Or it is a file, a DataFrame, an Arrow table or a
    `StoredTable`, whose key column `member` may name, and whose target is by default its last column.
    With `time`, tests are on later rows instead of random ones.
    With `offer_cost` and `worth`, the model's `contacts` says whom to contact.

    >>> import pyarrow as pa
    >>> homes = pa.table({"rooms": [1, 2, 3, 4] * 5, "price": [90.5, 140.5, 190.5, 240.5] * 5})
    >>> model = train(homes, "price", method="linear")
    >>> round(model.predict(pa.table({"rooms": [5]})).to_arrow()["prediction"][0].as_py(), 1)
    290.5
    """
    from cubemine.mining.prediction.learning.choosing import Learner
    from cubemine.mining.prediction.learning.experiment import Experiment
    from cubemine.mining.prediction.learning.methods import candidates
    from cubemine.mining.prediction.preparing.related_rows import related_rows
    from cubemine.mining.prediction.preparing.screening import screen
    from cubemine.mining.prediction.scoring.predicting import score_training_rows

    if target is None and isinstance(data, Cube):
        raise QueryError("Name the measure or level to predict (--target).")
    target, offer = LAST_COLUMN if target is None else str(target), Offer.given(offer_cost, worth, success)
    folds = None if folds is None else whole("folds", folds, 2, MOST_FOLDS)
    sample, seed = whole("sample", sample, FEWEST_ROWS), checked_seed(seed)
    max_depth = None if max_depth is None else whole("max_depth", max_depth, 1)
    # A table may have several rows of one member.
    key = None if member is None or isinstance(data, Cube) else str(member)
    on, keep, ignore = None if on is None else names_in(on), names_in(keep), names_in(ignore)
    named = [name for name in (target, time, key) if name]
    ids = [] if time or key else _ids(data, member, [target, *(on or ())])
    with populations.opened(data, member, on, [*named, *ids], keep, ignore) as population:
        target, notes = population.carried_names[0], list(population.notes)
        if target in population.names or target == time:
            raise QueryError(f"{target} is the target, so it cannot also be used to predict itself.")
        known = _with_known(population, target, time, notes)
        rows = sampled(known, sample, seed)
        values = drawn(rows, populations.outcome(rows, target))[0].tolist()
        goal = find_target(target, values, task, positive, costs)
        if offer:
            offer.check(goal)
        learner = Learner(candidates(method, goal, rows.size), goal, seed, max_depth)
        times = ranks(rows, rows.carried[time]) if time else None
        examples = Examples(rows, Answers(goal.coded(values), not goal.is_number, times=times))

        kin = []
        if rows.bound:
            _check_names(rows, keep, ignore)
            kin = _tied_by_formula(rows.bound, target, rows.names)
        wanted = [*(on or ()), *keep]
        screening = screen(examples, goal, population.size, wanted=wanted, ignored=ignore, kin=kin)
        examples = examples.only(screening.kept)
        if not time:
            groups, remarks = related_rows(examples, key, may_be_copies=not rows.bound)
            examples = replace(examples, answers=replace(examples.answers, groups=groups))
            notes += remarks
        # An offer's list wants a held-out probability for every row.
        splits, scheme = _splits(examples.answers, folds or (USUAL_FOLDS if offer else None), time, key)
        experiment = Experiment(examples, learner, splits, scheme)
        model, held_out = experiment.run(_described(data, member), known.size, screening, notes)
        card = replace(model.card, member=member, is_of_cube=bool(rows.bound))
        if rows.bound:
            card = replace(card, meanings=meanings(rows.bound, card.features.variables))
        model = replace(model, card=card)
        codes = examples.codes[experiment.tested]
    if offer:
        return replace(model, contacts=score_training_rows(model, data, offer, codes, held_out))
    return model


def _ids(data: object, member: str | None, used: list[str]) -> list[str]:
    """What to carry in order to tell which rows are one customer's."""
    if not isinstance(data, Cube):
        return [IDS]
    has_customers = member == FACT_ROWS and Levels.of(data.star, data.star.fact(data.fact)).get("customer")
    return ["customer"] if has_customers and "customer" not in used else []


def _check_names(rows: Population, keep: Sequence[str], ignore: Sequence[str]) -> None:
    for name in [*keep, *ignore]:
        if name not in rows.names:
            raise QueryError(
                f"{name!r} is not among the columns to predict from. {suggest(name, rows.names)}"
            )
    if set(ignore) >= set(rows.names):
        raise QueryError("Every column is ignored, so there is nothing to go by.")


def _with_known(population: Population, target: str, time: str | None, notes: list[str]) -> Population:
    tests = [f"{populations.outcome(population, target)} IS NOT NULL"]
    if time:
        kind = populations.carried_type(population, time)
        # A cube's periods are spelled so that they sort. Other text, such as 9/1/24, may not be.
        if kind == "VARCHAR" and not population.engine.value(
            SQL["sorts_by_time"].fill(time=population.carried[time], rows=population.rows)
        ):
            raise QueryError(
                f"{time} holds text that is not in order of time. Give dates, numbers or periods."
            )
        tests.append(f"nullif(CAST({population.carried[time]} AS VARCHAR), '') IS NOT NULL")
    known = population.where(" AND ".join(tests))
    needed = f"{target} or {time}" if time else target
    if known.size < FEWEST_ROWS:
        raise QueryError(
            f"Only {known.size} rows have a value for {needed}. Learning takes {FEWEST_ROWS} or more."
        )
    if known.size < population.size:
        notes.append(
            f"{population.size - known.size:,} rows without a value for {needed} were not learnt from."
        )
    return known


def _splits(
    answers: Answers, folds: int | None, time: str | None, key: str | None
) -> tuple[list[Split], str]:
    """With their description. Unless `folds` is set, a large sample is only tested on as many as it takes."""
    if not (splits := answers.splits(folds or USUAL_FOLDS)):
        by = f" by {time or key}" if time or key else ""
        raise QueryError(f"The rows cannot be split{by} into some to learn from and some to test on.")
    if time:
        return splits, f"testing on later rows by {time}, in {len(splits)} steps"
    used = splits if folds else answers.enough_of(splits)
    if len(used) < len(splits):
        return used, f"testing on {len(used)} of {len(splits)} folds"
    return splits, f"{len(splits)}-fold cross-validation"


def _tied_by_formula(bound: BoundCube, target: str, names: Sequence[str]) -> list[str]:
    """The measures that the target is made from, or that are made from it, as margin is from profit."""
    measures = [name for name in (target, *names) if name in bound.fact.measures]
    terms = {name: set(slices.expanded(bound, name)[1].values()) for name in measures}
    own = terms.pop(target, None)
    return [name for name, other in terms.items() if own and (other <= own or own <= other)]


def _described(data: object, member: str | None) -> str:
    if isinstance(data, Cube):
        return f"cube {data.fact}, one for each {'fact' if member == FACT_ROWS else member}"
    if isinstance(data, StoredTable):
        return data.name or Path(data.path).name
    return Path(data).name if isinstance(data, str | os.PathLike) else "a table"
