"""Find the rules that were asked for: all that meet some thresholds, or else a short list."""

from dataclasses import dataclass, replace

from cubemine.mining.baskets.association.holders import holders
from cubemine.mining.baskets.association.tables import Sides, make_rules
from cubemine.mining.baskets.frequent.itemsets import DEFAULT_TOP, NO_BASKETS, Wanted
from cubemine.mining.baskets.frequent.tree import TooManyError
from cubemine.mining.baskets.items import Items
from cubemine.mining.baskets.thresholds import Strength, Support
from cubemine.sql import steps

_SQL = steps("rules")
_SHORT_LIST_COUNT = 5
_SHORT_LIST_LENGTH = 3
_FIRST_ITEMSETS = 20_000
# The baskets that any rule needs to rank as high as this one, so top rules can be found without the rare.
_BASKETS_AT_LEAST = {"count": "count", "leverage": "leverage * {baskets}"}


@dataclass(frozen=True)
class RuleRequest:
    support: Support
    strength: Strength
    sides: Sides
    max_length: int | None
    top: int | None
    max_results: int
    ranked_by: str | None
    """The field by which the `top` rules are chosen, if it is one of their own."""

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
        found = (
            self._rules_from(items, needs)[1] if self.support.given else self._without_support(items, needs)
        )
        if not found:
            return f"No rule meets the thresholds, of {items.baskets:,} baskets."
        if self.support.given:
            return None
        return (
            f"No support was given, so a rule may rest on one of the {items.baskets:,} baskets. "
            "--min-support or --min-count leaves out the rare ones."
        )

    def _rules_from(self, items: Items, needs: list[int], keep: int | None = None) -> tuple[int, int]:
        """Make the rules of all frequent sets, or of the `keep` most common. Gives their floor and number."""
        wanted = Wanted(items, min_length=2, max_length=self.max_length, max_results=self.max_results)
        floor = wanted.search(min(needs), keep)
        _make_known(items, counts_missing=len(set(needs)) > 1)
        return floor, make_rules(items, wanted.condition, self.strength, self.sides, self.max_results)

    def _without_support(self, items: Items, needs: list[int]) -> int:
        try:
            if self.top and self.ranked_by in _BASKETS_AT_LEAST:
                floor, found = self._rules_from(items, needs, _FIRST_ITEMSETS)
                baskets = _BASKETS_AT_LEAST[self.ranked_by].format(baskets=items.baskets)
                unbeaten = items.engine.value(f"SELECT count(*) FROM rules WHERE {baskets} >= {floor}")
                if floor == 1 or unbeaten >= self.top:
                    return found
            return self._rules_from(items, needs)[1]
        except TooManyError:
            raise TooManyError(
                f"With no support given, a rule may rest on a single basket, and that makes more than "
                f"{self.max_results:,} itemsets or rules. Add --min-support or --min-count; "
                "or keep fewer with --top or --max-length; or raise --max-results."
            ) from None

    def _short_list(self, items: Items) -> str:
        from cubemine.mining.baskets.association.short_list import keep_short_list

        items.number([_SHORT_LIST_COUNT] * len(items.layers))
        longest = min(self.max_length or _SHORT_LIST_LENGTH, _SHORT_LIST_LENGTH)
        wanted = Wanted(items, min_length=2, max_length=longest, max_results=self.max_results)
        floor = wanted.search(_SHORT_LIST_COUNT, _FIRST_ITEMSETS)
        _make_known(items, counts_missing=False)
        sides = replace(self.sides, max_consequent=1)
        make_rules(items, wanted.condition, Strength(min_lift=1), sides, self.max_results)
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
        items.scratch.gather("counted_sides", counted)
        known += " UNION ALL SELECT * FROM counted_sides"
    items.engine.run(f"CREATE OR REPLACE TEMP VIEW known AS {known}")
