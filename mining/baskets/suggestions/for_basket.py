"""What to add to a basket, by the rules whose antecedent lies within it."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

from cubemine.mining.baskets.items import Items, sql_list
from cubemine.mining.baskets.thresholds import Strength, Support
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

_SQL = steps("next_in_basket")
_MOST_GIVEN = 62
_MOST_GIVEN_FOR_TRIPLES = 12
_LEAST_FOR_SEVERAL = 3
_Z = 1.96


def additions(
    items: Items, basket: tuple[str, ...], top: int, support: Support, strength: Strength
) -> pa.Table:
    import pyarrow as pa

    if not basket:
        raise QueryError("The basket is empty. Name at least one item.")
    items.number()
    found = {name: items.find(name) for name in basket}
    items.lines.notes += [f"No basket in the slice holds {name!r}." for name in found if found[name] is None]
    given = sorted({item for item in found.values() if item is not None})
    if len(given) > _MOST_GIVEN:
        raise QueryError(f"A basket may have up to {_MOST_GIVEN} items, not {len(given)}. Leave some out.")
    excluded = sql_list(given)
    if items.has_kin:
        excluded = sql_list(
            given + items.engine.column(f"SELECT implied FROM implied WHERE item IN {excluded}")
        )
    lengths = range(1, 4 if len(given) <= _MOST_GIVEN_FOR_TRIPLES else 3)
    bits = [1 << position for position in range(len(given))]
    antecedents = [sum(chosen) for length in lengths for chosen in combinations(bits, length)]
    need = min(items.needs(support))
    items.scratch.keep(
        "matches", _SQL["matches"].fill(given=sql_list(given), occurrences=items.occurrences())
    )
    rows = items.engine.rows(
        _SQL["additions"].fill(
            occurrences=items.occurrences(),
            excluded=excluded,
            antecedents=sql_list(antecedents, "BIGINT"),
            least_for_several=_LEAST_FOR_SEVERAL,
            baskets=items.baskets,
            may_fall_back=not (support.given or strength.given),
            strong=f"count >= {need} AND {strength.confident()}",
            z=f"CAST({_Z} AS DOUBLE)",
            top=top,
        )
    )
    labels = items.labels()

    def reason(antecedent: int, count: int, trials: int, baskets: int) -> str:
        if not antecedent:
            return f"popular: in {count / trials:.1%} of all baskets"
        names = " and ".join(
            labels[item].as_py() for item, bit in zip(given, bits, strict=True) if antecedent & bit
        )
        lift = count / trials * items.baskets / baskets
        return f"in {count:,} of {trials:,} baskets with {names} ({count / trials:.0%}, lift {lift:.1f})"

    columns = {
        "item": [labels[row[0]].as_py() for row in rows],
        "score": [row[1] for row in rows],
        "reason": [reason(*row[2:]) for row in rows],
    }
    if not rows:
        items.lines.notes.append("No rule adds anything to this basket.")
    schema = pa.schema({"item": pa.string(), "score": pa.float64(), "reason": pa.string()})
    return pa.table(columns, schema)
