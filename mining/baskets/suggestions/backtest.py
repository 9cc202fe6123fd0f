"""How well next baskets are predicted, beside simple baselines."""

from cubemine.cubes.arguments import Names
from cubemine.cubes.results import TableResult
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.lines.opening import Data, open_lines
from cubemine.mining.baskets.scratch import Progress
from cubemine.mining.baskets.suggestions.for_customer import NextBaskets
from cubemine.mining.baskets.thresholds import check_whole
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

_SQL = steps("next_for_customer")
_LEAST_BASKETS = 3


def backtest_next(
    data: Data, level: Names | None = None, *, top: int = 10, progress: Progress | None = None
) -> TableResult:
    """Hide the last basket of each customer who has three or more, and score `top` suggestions for it.

    There is one row for each `method`, with its mean `recall`, `precision` and `hit_rate`.
    """
    import pyarrow as pa

    check_whole(top=top)
    with open_lines(data, progress) as lines:
        lines.scratch.engine.refuse_on_cluster("Backtesting suggestions")
        lines.require_visits()
        engine, tested = lines.scratch.engine, f"visits >= {_LEAST_BASKETS}"
        batches = NextBaskets(Items(lines, level)).predict(tested, top, hidden=f"CAST({tested} AS INTEGER)")
        for number, batch in enumerate(batches):
            (lines.scratch.append if number else lines.scratch.keep)("predictions", batch)
        customers = engine.value("SELECT count(*) FROM asked")
        if not customers:
            raise QueryError(f"No customer has {_LEAST_BASKETS} baskets, so there is nothing to test on.")
        methods = {
            "cubemine": "SELECT buyer, item FROM predictions",
            "own top items, recent ones weighted": _SQL["own_best"].fill(order="slow DESC", top=top),
            "own top items": _SQL["own_best"].fill(order="times DESC, age", top=top),
            "last basket": _SQL["last_basket"].fill(top=top),
            "popular items": _SQL["most_popular"].fill(top=top),
        }
        rows = [
            (name, *engine.row(_SQL["accuracy"].fill(offers=offers, top=top)))
            for name, offers in methods.items()
        ]
        lines.notes.append(
            f"The last baskets of {customers:,} customers were predicted with {top} items each."
        )
        if (days := engine.value(_SQL["date_error"])) is not None:
            lines.notes.append(f"Half of the expected dates were right to within {days:g} days.")
        table = pa.table(list(zip(*rows, strict=True)), names=["method", "recall", "precision", "hit_rate"])
        return TableResult(table, tuple(lines.notes))
