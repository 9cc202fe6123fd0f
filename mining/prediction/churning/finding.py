"""`churn`: learn from the facts alone which customers stop buying, and say whom to contact."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

from cubemine.cubes.arguments import Names, names_in, whole
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import TableResult
from cubemine.mining.features.cube import slices
from cubemine.mining.prediction.churning.customers import ACTIVE_WINDOWS, CHURNED, Customers
from cubemine.mining.prediction.churning.timeline import Timeline
from cubemine.mining.prediction.scoring.offers import Offer
from cubemine.mining.prediction.scoring.predictions import Predictions
from cubemine.mining.prediction.settings import SAMPLE_ROWS, checked_reasons, checked_seed
from cubemine.sql import quote
from cubemine.sql.errors import QueryError


def churn(
    cube: Cube,
    level: str = "customer",
    *,
    window: int | None = None,
    on: Names = (),
    method: str = "auto",
    offer_cost: float | None = None,
    worth: float | str | None = None,
    success: float | None = None,
    reasons: int | None = None,
    sample: int = SAMPLE_ROWS,
    seed: int = 0,
) -> Predictions:
    """Each active customer's chance of buying nothing in the `window` of days after the slice's end.

    `on` adds to the usual features. With `offer_cost` and `worth`, the rows say whom to contact.
    """
    from cubemine.mining.prediction.churning.learning import expected_share, learn_from_cutoffs
    from cubemine.mining.prediction.scoring.predicting import score

    offer = Offer.given(offer_cost, worth, success)
    sample, seed = whole("sample", sample, 100), checked_seed(seed)
    reasons = checked_reasons(reasons)
    with _opened(cube, window) as timeline:
        now = Customers(timeline, level, names_in(on), offer.columns if offer else [], timeline.last)
        if not now.size:
            raise QueryError(
                f"No {level} in this slice has bought in the last {ACTIVE_WINDOWS} windows. Widen it."
            )
        model, hindsight = learn_from_cutoffs(timeline, now, method, sample, seed, offer)
        used = now.only([each.name for each in model.card.features.variables])
        listed = score(model, used, offer, reasons, likeliest_first=True)
    meaning = (
        f"To churn is to buy nothing in the {timeline.window_text} after {timeline.day(timeline.last)}. "
        f"Those who have bought nothing for {ACTIVE_WINDOWS} times as long are left out."
    )
    if timeline.day(timeline.last) < slices.last_day(timeline.bound):
        meaning += f" So are the facts of the {timeline.grain} that has only begun."
    chances = listed.table["probability"].to_numpy()
    outlook = f"Expect {expected_share(chances, model.card.swing or 1)} to churn."
    return replace(listed, notes=(meaning, *model.notes, *listed.notes, outlook, *hindsight), is_fresh=True)


def churn_table(
    cube: Cube, cutoff: date | str, level: str = "customer", *, window: int | None = None, on: Names = ()
) -> TableResult:
    """What `churn` knows of each customer on a day, and `churned`, which is empty for an open window."""
    with _opened(cube, window) as timeline:
        customers = Customers(timeline, level, names_in(on), [], timeline.cutoff(cutoff))
        named = zip([*customers.values, "c0"], [*customers.names, CHURNED], strict=True)
        columns = ", ".join(f"{column} AS {quote(name)}" for column, name in named)
        return TableResult(customers.answer(f"SELECT code, {columns} FROM {customers.rows}"))


@contextmanager
def _opened(cube: Cube, window: int | None) -> Iterator[Timeline]:
    if not isinstance(cube, Cube):
        raise QueryError(
            "Churn is worked out from a cube's facts. For a table with a churn column, use `train`."
        )
    days = None if window is None else whole("window", window, 1, 3660)
    with cube.open() as bound:
        bound.engine.refuse_on_cluster("Churn")
        yield Timeline.of(bound, days)
