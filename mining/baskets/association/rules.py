"""Association rules (Agrawal, Imielinski and Swami, 1993)."""

from __future__ import annotations

from cubemine.cubes.arguments import Names, names_in
from cubemine.mining.baskets.association.comparison import compare_rules
from cubemine.mining.baskets.association.search import RuleRequest
from cubemine.mining.baskets.association.tables import Sides, add_revenue
from cubemine.mining.baskets.frequent.tree import MAX_RESULTS
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.lines.opening import Data, open_lines
from cubemine.mining.baskets.results import ComparedRules, Rules
from cubemine.mining.baskets.scratch import Progress
from cubemine.mining.baskets.thresholds import (
    CountByLevel,
    Number,
    Strength,
    Support,
    SupportByLevel,
    check_whole,
)
from cubemine.sql import steps
from cubemine.sql.errors import QueryError

SORTS = ("leverage", "lift", "confidence", "count", "revenue")

_SQL = steps("rules")
_BASKETS_FOR_REVENUE = 3_000_000


def rules(
    data: Data,
    level: Names | None = None,
    *,
    min_support: SupportByLevel = None,
    min_count: CountByLevel = None,
    min_confidence: Number | None = None,
    min_lift: Number | None = None,
    antecedent: Names = (),
    consequent: Names = (),
    max_length: int | None = None,
    max_consequent: int | None = None,
    attributes: Names = (),
    by: str | None = None,
    revenue: str | None = None,
    sort: str | None = None,
    top: int | None = None,
    max_results: int = MAX_RESULTS,
    progress: Progress | None = None,
) -> Rules:
    """Every rule that meets the thresholds; with none given, a short list worth acting on.

    `antecedent` and `consequent` keep the rules with any of those items on that side. `revenue` names the
    measure that gives the money behind a rule. `by` names a level across whose members to compare the rules.
    """
    check_whole(top=top, max_length=max_length, max_consequent=max_consequent, max_results=max_results)
    if max_length == 1:
        raise QueryError("A rule has an item on each side, so max_length must be 2 or more.")
    if sort not in (None, *SORTS):
        raise QueryError(f"Rules sort by {', '.join(SORTS)}, not by {sort!r}.")
    if by and (sort or revenue):
        raise QueryError(
            "Compared rules are sorted by their contrast and have no revenue. Leave out one option."
        )
    request = RuleRequest(
        Support(min_support, min_count),
        Strength(min_confidence, min_lift),
        Sides(names_in(antecedent), names_in(consequent), max_consequent),
        max_length,
        top,
        max_results,
        ranked_by=None if by else sort or "leverage",
    )
    with open_lines(data, progress, revenue) as lines:
        lines.use_revenue(revenue)
        if sort == "revenue" and not lines.has("revenue"):
            raise QueryError("No measure is called revenue. Name the one to use with --revenue.")
        lines.require("basket")
        items = Items(lines, level, attributes)
        if by:
            return ComparedRules(compare_rules(items, by, request), tuple(lines.notes))
        request.find(items)
        order = f"{sort or ('leverage' if request.has_thresholds else 'evidence')} DESC"
        if top and sort != "revenue":
            best = _SQL["ordered_rules"].fill(columns="*", order=order, top=top)
            lines.scratch.keep("rules", best)
        shown = "antecedent, consequent, count, support, confidence, lift, leverage, conviction, "
        if lines.has("revenue") and _revenue_is_wanted(items, asked=bool(revenue) or sort == "revenue"):
            add_revenue(items)
            shown += "revenue, "
        ordered = _SQL["ordered_rules"].fill(columns=shown + "p_value", order=order, top=top or "ALL")
        table = items.named(items.engine.arrow(ordered), "antecedent", "consequent")
        return Rules(table, tuple(lines.notes))


def _revenue_is_wanted(items: Items, *, asked: bool) -> bool:
    work = "SELECT coalesce(sum(count), 0) FROM (SELECT DISTINCT items, count FROM rules)"
    if asked or items.engine.value(work) <= _BASKETS_FOR_REVENUE:
        return True
    items.lines.notes.append("Revenue is slow to add up for so many rules; --revenue MEASURE asks for it.")
    return False
