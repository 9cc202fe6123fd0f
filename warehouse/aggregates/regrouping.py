"""Notice the facts that a change to a dimension puts under other members. A new name changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import StoredDimension, StoredFact

_SQL = steps("aggregates")


@dataclass(frozen=True)
class Regrouped:
    levels: frozenset[tuple[str, str]]
    """The (role, level) whose codes changed for some facts."""
    days: frozenset[date]
    """The days of those facts."""


class Regrouping:
    def __init__(self, engine: Engine) -> None:
        self.facts: dict[str, list[Regrouped]] = {}
        self._engine = engine

    @contextmanager
    def watching(self, dimension: StoredDimension, users: list[tuple[StoredFact, str]]) -> Iterator[None]:
        """Compare a dimension before and after the block rebuilds it, for the (fact, role) that use it."""
        users = [(fact, role) for fact, role in users if fact.aggregates]
        if not users:
            yield
            return
        engine = self._engine
        table, key = quote(star.dimension_table(dimension.name)), quote(star.key_column(dimension.name))
        levels = [level for chain in dimension.chains for level in chain]
        codes = [quote(star.code_column(level)) for level in levels]
        engine.keep("codes_before", f"SELECT {key}, {', '.join(codes)} FROM {table}")
        yield
        changes = [f"before.{code} <> after.{code}" for code in codes]
        named = ", ".join(f"{change} AS {code}" for change, code in zip(changes, codes, strict=True))
        recoded = _SQL["recoded_keys"].fill(
            key=key, dimension=table, changes=named, any_change=" OR ".join(changes)
        )
        if engine.keep("recoded_keys", recoded):
            changed = engine.row("SELECT bool_or(COLUMNS(* EXCLUDE (key))) FROM recoded_keys")
            moved = [level for level, has_changed in zip(levels, changed, strict=True) if has_changed]
            self._record(users, moved, "SELECT key FROM recoded_keys")
        if dimension.has_history and engine.value("SELECT count(*) FROM moved_spans"):
            self._record(users, levels, "SELECT new_key FROM moved_spans")

    def _record(self, users: list[tuple[StoredFact, str]], levels: list[str], keys: str) -> None:
        for fact, role in users:
            day = quote(star.key_column(TIME)) if fact.has_time else "NULL"
            key = quote(star.key_column(role))
            if days := self._engine.column(
                _SQL["regrouped_days"].fill(day=day, fact=quote(fact.table), key=key, keys=keys)
            ):
                regrouped = Regrouped(
                    frozenset((role, level) for level in levels), frozenset(filter(None, days))
                )
                self.facts.setdefault(fact.name, []).append(regrouped)
