"""What is known of each member or row before any scaling, in the user's terms."""

from dataclasses import dataclass
from typing import Literal

LAST_COLUMN = "<last column>"
"""Carried from a table, it stands for whichever column comes last."""
IDS = "<ids>"
"""Carried from a table, it stands for all of its id columns, of which there may be none."""

VISITS = ("recency", "frequency", "tenure")
"""What a member's days of purchase say of it. A measure of the same name comes first."""

Kind = Literal["number", "category", "visits", "amount", "share", "bought"]
"""The last three are about one member of another level, as a customer's share of spend on Drinks is."""


@dataclass(frozen=True)
class Variable:
    """It holds no SQL, so a stored one is safe to use."""

    name: str
    kind: Kind
    source: str
    """A measure, a level or a table's column."""
    level: str = ""
    key: str = ""
    """The member of `level` that it is about."""

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def heading(self) -> str:
        """The name that it shares with the rest of its profile."""
        what = {"share": f"{self.source} share", "bought": "purchases"}.get(self.kind, self.source)
        return f"{what} by {self.level}" if self.level else self.name

    @property
    def group(self) -> str | None:
        """Features of one group share a unit, and together count as much as one measure."""
        return self.heading if self.kind in ("category", "share", "bought") else None

    def trait(self, *, is_high: bool) -> str:
        """As in `high revenue`. "High recency" would be read as its opposite, so that is spelt out."""
        if self.kind == "visits" and self.source == "recency":
            return f"{'long' if is_high else 'short'} time since last purchase"
        return f"{'high' if is_high else 'low'} {self.name}"


def value_column(position: int) -> str:
    return f"x{position}"


def carried_column(position: int) -> str:
    return f"c{position}"
