"""Learn how an id that measures count is spread over the facts.

An order lies on one day and has one customer, so counts of orders by day and customer simply add up.
A customer comes back, so only a table that still holds the customer's id can count customers exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse import star
from cubemine.warehouse.aggregates.shape import Shape
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredFact

_SQL = steps("aggregates")
_SAMPLED_ROWS = 100_000


@dataclass(frozen=True)
class Spread:
    """What a sample suggests about an id."""

    is_one_day: bool
    roles: tuple[str, ...]
    """The roles in which all its rows have one member."""
    cells: dict[str | None, float]
    """For each period level, how many pairs of an id and a period there are."""


def survey(engine: Engine, shape: Shape, column: str, periods: Sequence[str | None]) -> Spread:
    fact = shape.fact
    roles = _with_time(fact, shape.roles)
    rows = _SQL["rows_with_ids"].fill(**_pieces(fact, column, roles))
    one_in = max(fact.rows // _SAMPLED_ROWS, 1)
    engine.keep("sampled_ids", f"{rows} AND hash(id) % {one_in} = 0")
    shared = _shared(engine, "FROM sampled_ids", roles)
    if fact.has_time:
        counts = ", ".join(f"count(DISTINCT (id, {quote(star.code_column(str(each)))}))" for each in periods)
        found = engine.row(_SQL["id_periods"].fill(counts=counts))
    else:
        found = engine.row("SELECT count(DISTINCT id) FROM sampled_ids")
    cells = {period: float(max(count, 1) * one_in) for period, count in zip(periods, found, strict=True)}
    return Spread(TIME in shared, tuple(role for role in shared if role != TIME), cells)


def proven_roles(
    engine: Engine, fact: StoredFact, column: str, roles: Sequence[str], rows: str | None = None
) -> tuple[tuple[str, ...] | None, bool]:
    """Of the roles, those that the ids of some rows (or of all) never span; None if one spans two days.

    Also whether those ids occur in no other rows.
    """
    roles = _with_time(fact, roles)
    pieces = _pieces(fact, column, roles)
    source = str(_SQL["rows_with_ids"].fill(**pieces))
    are_new = True
    if rows:
        count = engine.keep("changed_ids", f"{source} AND {rows}")
        same_ids = _SQL["rows_with_same_ids"].fill(**pieces)
        are_new = engine.value(f"SELECT count(*) FROM ({same_ids})") == count
        source = "FROM changed_ids" if are_new else str(same_ids)
    shared = _shared(engine, source, roles)
    return (tuple(role for role in shared if role != TIME) if TIME in shared else None), are_new


def _with_time(fact: StoredFact, roles: Sequence[str]) -> list[str]:
    return [TIME, *roles] if fact.has_time else list(roles)


def _pieces(fact: StoredFact, column: str, roles: Sequence[str]) -> dict[str, str]:
    keys = ", ".join(quote(star.key_column(role)) for role in roles)
    return {"id": quote(column), "keys": keys, "fact": quote(fact.table)}


def _shared(engine: Engine, rows: str, roles: Sequence[str]) -> list[str]:
    keys = [quote(star.key_column(role)) for role in roles]
    agreements = ", ".join(f"min({key}) = max({key}) AS {key}" for key in keys)
    found = engine.row(_SQL["shared_keys"].fill(rows=rows, agreements=agreements)) if keys else ()
    return [role for role, is_shared in zip(roles, found, strict=True) if is_shared]
