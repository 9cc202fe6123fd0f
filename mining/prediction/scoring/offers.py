"""An offer to keep a customer pays when the loss that it is expected to prevent is more than it costs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cubemine.mining.features import Population
from cubemine.mining.prediction.model.target import Array, Target
from cubemine.mining.prediction.preparing import populations
from cubemine.mining.prediction.settings import amount
from cubemine.sql import literal
from cubemine.sql.errors import QueryError

SUCCESS = 0.3
CONTACT, LEAVE_ALONE = "contact", "leave alone"


@dataclass(frozen=True)
class Offer:
    cost: float
    worth: float | str
    """What keeping a customer is worth: one amount, or the column or measure that holds each one's."""
    success: float
    """The share of those about to leave whom the offer keeps."""

    @classmethod
    def given(cls, cost: float | None, worth: float | str | None, success: float | None) -> Offer | None:
        if cost is None and worth is None and success is None:
            return None
        if cost is None or worth is None:
            raise QueryError("An offer needs both its cost (--offer-cost) and a customer's worth (--worth).")
        success = SUCCESS if success is None else amount("success", success)
        if success > 1:
            raise QueryError(f"success is a share from 0 to 1, not {success:g}.")
        return cls(
            amount("The offer's cost", cost),
            worth if isinstance(worth, str) else amount("worth", worth),
            success,
        )

    @property
    def columns(self) -> list[str]:
        return [self.worth] if isinstance(self.worth, str) else []

    def check(self, target: Target) -> None:
        if target.positive is None:
            raise QueryError(
                f"An offer needs a target of two classes, leaving or not, and {target.name} is none."
            )

    def worth_sql(self, population: Population) -> str:
        if not isinstance(self.worth, str):
            return literal(self.worth)
        if not populations.is_number_type(populations.carried_type(population, self.worth)):
            raise QueryError(f"{self.worth} does not hold numbers, so it cannot be a customer's worth.")
        return populations.outcome(population, self.worth)

    def expectation(self, listed: pa.Table, *, has_range: bool) -> str:
        chosen = listed.filter(pc.field("gain") > 0)
        cost, saved = len(chosen) * self.cost, self.success * chosen["worth"].to_numpy()

        def gain(chances: str) -> str:
            return f"{chosen[chances].to_numpy() @ saved - cost:,.2f}"

        doubt = f" ({gain('lower')} to {gain('upper')})" if has_range else ""
        return (
            f"Contact {len(chosen):,} of {len(listed):,}, at a cost of {cost:,.2f}, "
            f"for an expected net gain of {gain('probability')}{doubt}. "
            f"That assumes the offer keeps {self.success:.0%} of those who would leave (--success)."
        )

    def hindsight(self, rows: str, chances: Array, left: Array, worths: Array) -> str:
        """What following the list would have brought, for rows whose outcome is known."""
        saved = self.success * np.nan_to_num(worths)
        expected, actual = chances * saved - self.cost, left * saved - self.cost
        chosen = expected > 0
        return (
            f"On {rows}, such a list promised {expected[chosen].sum():,.2f} and would have gained "
            f"{actual[chosen].sum():,.2f}; contacting everyone, {actual.sum():,.2f}."
        )
