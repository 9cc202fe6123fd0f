"""Make the table `rules` from the table `sets`."""

import math
from dataclasses import dataclass

from cubemine.mining.baskets.association.holders import holders
from cubemine.mining.baskets.frequent.tree import TooManyError
from cubemine.mining.baskets.items import Items, sql_list
from cubemine.mining.baskets.scratch import lookup
from cubemine.mining.baskets.thresholds import Strength
from cubemine.sql import steps

SIGNIFICANCE = 0.05

_SQL = steps("rules")
_SPLITS_TRIED_PER_RULE = 3
_LONGEST_TO_COUNT = 22


def log_rules_tried(items: int, length: int) -> float:
    """The logarithm of the factor that corrects a p-value (Webb's layered critical values, 2008).

    It is the ways to choose the items and part them in two, and each length takes half the error left.
    """
    ways = math.comb(items, length) * (2 ** (length - 1) - 1)
    return math.log(max(ways, 1) * 2 ** (length - 1))


@dataclass(frozen=True)
class Sides:
    """Each side must hold one of its names, if it has any."""

    antecedent: tuple[str, ...] = ()
    consequent: tuple[str, ...] = ()
    max_consequent: int | None = None

    def condition(self, items: Items) -> str:
        conditions = []
        for side, names in ("antecedent", self.antecedent), ("consequent", self.consequent):
            if names:
                found = [item for item in map(items.find, names) if item is not None]
                conditions.append(f"list_has_any({side}, {sql_list(found)})")
        return " AND ".join(conditions) or "true"


def make_rules(items: Items, wanted: str, strength: Strength, sides: Sides, max_results: int) -> int:
    """Part each set that meets the condition `wanted` in every way, and keep the strong rules."""
    scratch = items.scratch
    scratch.report("Making rules")
    if sides.max_consequent is None and _plainly_more_than(max_results, items, wanted, strength):
        raise _too_many(max_results)
    previous = f"(SELECT *, items AS antecedent, {sql_list([])} AS consequent FROM sets WHERE {wanted})"
    rounds: list[str] = []
    room = max_results
    while len(rounds) != sides.max_consequent:
        step = _SQL["splits"].fill(
            previous=previous, confident=strength.confident("moved.count"), most=room + 1
        )
        previous = f"splits_{len(rounds)}"
        rounds.append(f"SELECT * FROM {previous}")
        found = scratch.keep(previous, step)
        room -= found
        if room < 0:
            raise _too_many(max_results)
        if not found:
            break
    measured = _SQL["measured"].fill(splits=" UNION ALL ".join(rounds), baskets=items.baskets)
    strong = f"SELECT * FROM ({measured}) WHERE {strength.lifted(items.baskets)} AND {sides.condition(items)}"
    longest = items.engine.value("SELECT coalesce(max(len(items)), 1) FROM sets")
    tried = [log_rules_tried(items.count, length) for length in range(1, longest + 1)]
    log_tried = f"CAST({tried} AS DOUBLE[])"
    return scratch.keep(
        "rules", _SQL["tested"].fill(rules=strong, baskets=items.baskets, log_tried=log_tried)
    )


def _too_many(max_results: int) -> TooManyError:
    return TooManyError(
        f"More than {max_results:,} rules meet the support and confidence. Raise --min-support, "
        "--min-count or --min-confidence; set --max-length or --max-consequent; or raise --max-results."
    )


def _plainly_more_than(most: int, items: Items, wanted: str, strength: Strength) -> bool:
    """Count the rules of the longest sets, which takes a small part of the time that making them would."""
    splits, shortest = 0, 0
    wanted = f"{wanted} AND len(items) <= {_LONGEST_TO_COUNT}"
    for length, sets in items.engine.rows(_SQL["lengths"].fill(wanted=wanted)):
        if splits < _SPLITS_TRIED_PER_RULE * most:
            splits, shortest = splits + sets * (2**length - 2), length
    if splits <= most or strength.min_confidence is None:
        return splits > most
    counted = _SQL["confident_splits"].fill(
        sets=items.scratch.spread("sets", where=f"{wanted} AND len(items) >= {shortest}"),
        signed=lookup(_SQL["signed_sets"]),
        tried=2 * _SPLITS_TRIED_PER_RULE * most,
        confident=strength.confident(),
        most=most + 1,
    )
    return bool(items.engine.value(counted) > most)


def add_revenue(items: Items) -> None:
    """What the rule's own items brought in, in the baskets that hold them all."""
    items.scratch.report("Adding up revenue")
    attributes = items.attribute_items()
    value = f"coalesce(sum(revenue) FILTER (NOT list_contains({attributes}, item)), 0)"
    wanted = "SELECT DISTINCT items FROM rules"
    if items.lines.has("quantity"):
        step = holders(items, wanted, items.occurrences("revenue", "quantity"), value, "max(quantity) > 0")
    else:
        step = holders(items, wanted, items.occurrences("revenue"), value)
    items.scratch.gather("revenues", _SQL["revenues"].fill(holders=step))
    revenues = "SELECT items, revenue FROM revenues JOIN prefixes USING (node)"
    items.scratch.keep("rules", f"SELECT * FROM rules JOIN ({revenues}) USING (items)")
