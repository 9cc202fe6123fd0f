"""The suffixes that derive one measure from another, as in `revenue.yoy`."""

import re
from dataclasses import dataclass, replace

BACK, TO_DATE, ROLLING, CLOSING = "back", "to date", "rolling", "closing"
CELL, PARENT, TOTAL = "cell", "parent", "total"
"""Scopes: a term is computed for the row itself, for its parent, or for the whole slice."""

_COUNTED = re.compile(r"(previous|change|rolling)_([1-9]\d{0,3})")


@dataclass(frozen=True)
class Step:
    """A way to turn the days of a cell into the days to aggregate."""

    kind: str
    unit: str | None = None
    """A level of the calendar. None stands for the query's own."""
    count: int = 1


@dataclass(frozen=True)
class Suffix:
    step: Step | None = None
    compares: bool = False
    """Whether it gives the change from the window's value, as a fraction."""
    scope: str = CELL
    ranks: bool = False

    @property
    def format(self) -> str | None:
        """None where the measure's own format still fits."""
        if self.ranks:
            return "0"
        return "0.0%" if self.compares or not self.step else None


SUFFIXES = {
    "last_year": Suffix(Step(BACK, "year")),
    "yoy": Suffix(Step(BACK, "year"), compares=True),
    "last_quarter": Suffix(Step(BACK, "quarter")),
    "last_month": Suffix(Step(BACK, "month")),
    "last_week": Suffix(Step(BACK, "week")),
    "previous": Suffix(Step(BACK)),
    "change": Suffix(Step(BACK), compares=True),
    "ytd": Suffix(Step(TO_DATE, "year")),
    "fytd": Suffix(Step(TO_DATE, "fiscal_year")),
    "qtd": Suffix(Step(TO_DATE, "quarter")),
    "mtd": Suffix(Step(TO_DATE, "month")),
    "rolling_3": Suffix(Step(ROLLING, count=3)),
    "share": Suffix(scope=TOTAL),
    "share_of_parent": Suffix(scope=PARENT),
    "rank": Suffix(ranks=True),
    "rank_in_parent": Suffix(scope=PARENT, ranks=True),
}


def read_suffix(word: str) -> Suffix | None:
    """`previous`, `change` and `rolling` take any count, as in `rolling_12`."""
    match = _COUNTED.fullmatch(word.lower())
    if match is None:
        return SUFFIXES.get(word.lower())
    suffix = SUFFIXES.get(match[1], SUFFIXES["rolling_3"])
    assert suffix.step
    return replace(suffix, step=replace(suffix.step, count=int(match[2])))
