"""Association rules (Agrawal, Imielinski and Swami, 1993)."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cubemine.cubes.result import TableResult
from cubemine.mining.baskets.apriori import DEFAULT_LIMIT
from cubemine.mining.baskets.frequent import DEFAULT_TOP, NO_BASKETS, Wanted
from cubemine.mining.baskets.holders import holders
from cubemine.mining.baskets.items import Items, Names, as_names
from cubemine.mining.baskets.rule_tables import SIGNIFICANCE, Sides, add_revenue, make_rules
from cubemine.mining.baskets.scratch import Progress
from cubemine.mining.baskets.sources import Data, open_lines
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
_SHORT_LIST_COUNT = 5
_SHORT_LIST_LENGTH = 3
_ITEMSETS_WITHOUT_SUPPORT = 20_000
_BASKETS_FOR_REVENUE = 3_000_000


class Rules(TableResult):
    """Rules, each with its measures."""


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
    revenue: str | None = None,
    sort: str | None = None,
    top: int | None = None,
    limit: int = DEFAULT_LIMIT,
    progress: Progress | None = None,
) -> Rules:
    """Every rule that meets the thresholds; with none given, a short list worth acting on.

    `antecedent` and `consequent` keep the rules with any of those items on that side. `revenue` names the
    measure that gives the money behind a rule.
    """
    check_whole(top=top, max_length=max_length, max_consequent=max_consequent, limit=limit)
    if sort not in (None, *SORTS):
        raise QueryError(f"Rules sort by {', '.join(SORTS)}, not by {sort!r}.")
    request = RuleRequest(
        Support(min_support, min_count),
        Strength(min_confidence, min_lift),
        Sides(as_names(antecedent), as_names(consequent), max_consequent),
        max_length,
        top,
        limit,
    )
    with open_lines(data, progress) as lines:
        lines.use_revenue(revenue)
        if sort == "revenue" and not lines.has("revenue"):
            raise QueryError("No measure is called revenue. Name the one to use with --revenue.")
        items = Items(lines, level, attributes)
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


@dataclass(frozen=True)
class RuleRequest:
    support: Support
    strength: Strength
    sides: Sides
    max_length: int | None
    top: int | None
    limit: int

    @property
    def has_thresholds(self) -> bool:
        return self.support.given or self.strength.given

    def find(self, items: Items) -> None:
        """Make the table `rules`, and notes on it."""
        note = self._all_rules(items) if self.has_thresholds else self._short_list(items)
        if note:
            items.lines.notes.append(note if items.baskets else NO_BASKETS)

    def _all_rules(self, items: Items) -> str | None:
        needs = items.needs(self.support)
        items.number(needs)
        wanted = Wanted(items, min_length=2, max_length=self.max_length, limit=self.limit)
        floor = wanted.search(min(needs), None if self.support.given else _ITEMSETS_WITHOUT_SUPPORT)
        _make_known(items, counts_missing=len(set(needs)) > 1)
        if not make_rules(items, wanted.condition, self.strength, self.sides, self.limit):
            among = "" if self.support.given or floor == 1 else f" on {floor:,} baskets or more"
            return f"No rule meets the thresholds{among}, of {items.baskets:,} baskets."
        if self.support.given:
            return None
        significant = items.engine.value(f"SELECT count(*) FROM rules WHERE p_value <= {SIGNIFICANCE}")
        return (
            f"No support was given, so a rule may rest on as few as {floor:,} of {items.baskets:,} baskets; "
            f"--min-count sets that. Significant rules: {significant:,}."
        )

    def _short_list(self, items: Items) -> str:
        from cubemine.mining.baskets.shortlist import keep_short_list

        items.number([_SHORT_LIST_COUNT] * len(items.layers))
        longest = min(self.max_length or _SHORT_LIST_LENGTH, _SHORT_LIST_LENGTH)
        wanted = Wanted(items, min_length=2, max_length=longest, limit=self.limit)
        floor = wanted.search(_SHORT_LIST_COUNT, _ITEMSETS_WITHOUT_SUPPORT)
        _make_known(items, counts_missing=False)
        sides = replace(self.sides, max_consequent=1)
        make_rules(items, wanted.condition, Strength(min_lift=1), sides, self.limit)
        keep_short_list(items, self.top or DEFAULT_TOP)
        searched = f"rules on at least {floor:,} of {items.baskets:,} baskets"
        if not items.engine.value("SELECT count(*) FROM rules"):
            return (
                f"Nothing stands out from chance among {searched}. "
                "Try a coarser level or a wider slice, or give thresholds to see every rule."
            )
        return f"These stand out most among {searched}. Give thresholds to see every rule that meets them."


def _make_known(items: Items, *, counts_missing: bool) -> None:
    """The counts of every side of a rule. A side may miss its own level's threshold, and so be absent."""
    known = "SELECT * FROM sets"
    if counts_missing:
        items.scratch.keep("missing", _SQL["missing_sides"])
        counted = _SQL["counted_sides"].fill(holders=holders(items, "FROM missing", items.occurrences()))
        known += f" UNION ALL {counted}"
    items.engine.run(f"CREATE OR REPLACE TEMP {'TABLE' if counts_missing else 'VIEW'} known AS {known}")
