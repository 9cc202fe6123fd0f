"""The same rules across markets or periods: where each is strong, and what is emerging."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING

from cubemine.mining.baskets.association.holders import holders
from cubemine.mining.baskets.association.search import RuleRequest
from cubemine.mining.baskets.association.tables import SIGNIFICANCE
from cubemine.mining.baskets.items import Items
from cubemine.sql import literal, steps
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

MOST_MEMBERS = 60
MOST_RULES = 20_000

_SQL = steps("rule_comparison")
_DEFAULT_RULES = 10


def compare_rules(items: Items, by: str, request: RuleRequest) -> pa.Table:
    """One row for each member of `by` and each rule that holds in the whole or in any one member."""
    lines, scratch = items.lines, items.scratch
    if by in items.layers:
        raise QueryError(f"Level {by!r} cannot both give the items and part the baskets.")
    sizes = _SQL["part_sizes"].fill(baskets=items.basket_keys(part=by))
    members = items.labelled(by, sizes, layer=0, need=1)
    parts = scratch.gather(
        "parts", _SQL["parts"].fill(members=members, order="code" if by == "weekday" else "label")
    )
    if parts > MOST_MEMBERS:
        raise QueryError(
            f"The slice has {parts:,} members of {by}; rules are compared across up to {MOST_MEMBERS}. "
            "Choose a coarser level, or some members with --where."
        )
    rules = _find_everywhere(items, by, request)
    occurrences = f"SELECT struct_pack(basket, part) AS basket, item FROM ({items.occurrences(part=by)})"
    scratch.gather(
        "part_counts", _SQL["part_counts"].fill(holders=holders(items, str(_SQL["sides"]), occurrences))
    )
    is_period = lines.is_period(by)
    up, down = ("emerging", "fading") if is_period else ("stronger", "weaker")
    table = items.engine.arrow(
        _SQL["comparison"].fill(
            others="UNBOUNDED PRECEDING AND " + ("CURRENT ROW" if is_period else "UNBOUNDED FOLLOWING"),
            critical=literal(-NormalDist().inv_cdf(SIGNIFICANCE / 2 / max(rules * parts, 1))),
            up=literal(up),
            down=literal(down),
            top=request.top or (MOST_RULES if request.has_thresholds else _DEFAULT_RULES),
        )
    )
    if not rules:
        lines.notes.append(f"No rule qualifies, in the whole slice or in any {by}.")
    elif not any(table["contrast"].to_pylist()):
        lines.notes.append(f"No rule differs by {by} more than chance would make it.")
    named = items.named(table, "antecedent", "consequent")
    return named.rename_columns([by if name == "member" else name for name in named.column_names])


def _find_everywhere(items: Items, by: str, request: RuleRequest) -> int:
    """Make the table `compared`. Each search numbers its items afresh, so rules are gathered by code."""
    notes = list(items.lines.notes)
    for position, code in enumerate([None, *items.engine.column("SELECT code FROM parts ORDER BY place")]):
        request.find(items.within(by, code) if position else items)
        (items.scratch.append if position else items.scratch.keep)("gathered", _SQL["coded_rules"])
        if items.engine.value("SELECT count(*) FROM (SELECT DISTINCT * FROM gathered)") > MOST_RULES:
            raise QueryError(f"More than {MOST_RULES:,} rules would be compared. Raise the thresholds.")
    items.lines.notes[:] = notes
    items.number()
    return items.scratch.keep("compared", _SQL["compared"].fill(both_directions=request.has_thresholds))
