"""What is likely to be bought next."""

from cubemine.cubes.arguments import Names, names_in
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.lines.opening import Data, open_lines
from cubemine.mining.baskets.results import NextItems
from cubemine.mining.baskets.scratch import Progress
from cubemine.mining.baskets.suggestions.for_basket import additions
from cubemine.mining.baskets.suggestions.for_customer import NextBaskets, is_customer
from cubemine.mining.baskets.thresholds import Number, Strength, Support, check_whole
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

_NAMED = steps("next_for_customer")["named"]


def next_items(
    data: Data,
    level: Names | None = None,
    *,
    basket: Names | None = None,
    customer: object = None,
    top: int = 10,
    min_support: Number | None = None,
    min_count: int | None = None,
    min_confidence: Number | None = None,
    progress: Progress | None = None,
) -> NextItems:
    """What to add to a `basket`, or the likely next basket of a `customer`: `item`, `score` and `reason`.

    With neither, it is the next basket of every customer. A customer is an id or a unique name, and their
    rows also give the `expected` day. The thresholds apply to the rules for a basket.
    """
    import pyarrow as pa

    check_whole(top=top)
    support, strength = Support(min_support, min_count), Strength(min_confidence)
    if basket is not None and customer is not None:
        raise QueryError("Give a basket or a customer, not both.")
    if basket is None and (support.given or strength.given):
        raise QueryError("Thresholds apply only to suggestions for a basket. Leave them out.")
    with open_lines(data, progress) as lines:
        lines.scratch.engine.refuse_on_cluster("Suggesting what is next")
        if basket is not None:
            lines.require("basket")
            table = additions(Items(lines, level), names_in(basket), top, support, strength)
            return NextItems(table, tuple(lines.notes))
        lines.require_visits()
        asked = None if customer is None else lines.customer_id(str(customer))
        baskets = NextBaskets(Items(lines, level), asked)
        batches = baskets.predict("true" if asked is None else is_customer(asked), top)
        table = pa.concat_tables(
            lines.scratch.engine.arrow(_NAMED.fill(predictions=each)) for each in batches
        )
        if not len(table):
            lines.notes.append("No purchase was kept, so there is nothing to go on.")
        return NextItems(table if customer is None else table.drop_columns("customer"), tuple(lines.notes))
