"""The lines of a cube's slice."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level
from cubemine.mining.baskets.lines import Lines
from cubemine.sql import literal, quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME

_ITEM_WORDS = ("product", "item", "sku", "article")
_REVENUE_WORDS = ("revenue", "sales", "amount", "turnover")
_MODEL_KEYS = {"basket": "basket", "customer": "customer", "day": "time"}


@dataclass
class CubeLines(Lines):
    bound: BoundCube
    _revenue: exp.Expr | None = None
    _merged: dict[Level, str | None] = field(default_factory=dict)

    def _sources(self, name: str) -> tuple[str, ...]:
        """The fact table's columns that a field is made from."""
        fact = self.bound.fact
        sources = {
            "basket": fact.basket,
            "customer": (fact.customer,),
            "quantity": (fact.quantity,),
            "day": (star.key_column(TIME),) if fact.has_time else (),
            "second": (star.second_column(TIME),) if fact.has_time else (),
            "revenue": tuple(each.name for each in self._revenue.find_all(exp.Column))
            if self._revenue
            else (),
        }
        return tuple(filter(None, sources[name]))

    def has(self, field: str) -> bool:
        return bool(self._sources(field))

    def require(self, *fields: str) -> None:
        for name in fields:
            if not self.has(name):
                key = _MODEL_KEYS[name]
                raise QueryError(
                    f"Cube {self.bound.fact.name!r} has no {key}. "
                    f"Name its column with `{key}:` in the model, and load again."
                )

    def default_level(self) -> str:
        leaves = [each[-1] for each in self.bound.levels.hierarchies if not each[-1].is_time]
        leaves = [level for level in leaves if not level.is_attribute and level.name != "customer"]
        named = [level for level in leaves if any(word in level.role.lower() for word in _ITEM_WORDS)]
        if len(named or leaves) != 1:
            choices = suggest("", (level.field for level in self.bound.levels.all if not level.is_time))
            raise QueryError(f"Say which level holds the items (--level). {choices}")
        return (named or leaves)[0].field

    def use_revenue(self, name: str | None) -> None:
        measures = self.bound.fact.measures
        if name is not None and name not in measures:
            raise QueryError(f"There is no measure {name!r}. {suggest(name, measures)}")
        usual = [each for word in _REVENUE_WORDS for each in measures if each.lower() == word]
        for each in usual if name is None else [name]:
            tree = sqlglot.parse_one(measures[each].sql, dialect="duckdb")
            if isinstance(tree, exp.Sum) and not tree.find(exp.Distinct) and not measures[each].over_time:
                self._revenue = tree.this
                return
        if name is not None:
            raise QueryError(f"Measure {name!r} is not a plain sum, so it cannot stand for a rule's revenue.")

    def is_time(self, level: str) -> bool:
        return not self.from_clock(level) and self.bound.levels.find(level).is_time

    def relation(self, level: str, other: str) -> str | None:
        if self.from_clock(level) or self.from_clock(other):
            return None
        finer, coarser = self.bound.levels.find(level), self.bound.levels.find(other)
        if finer == coarser:
            raise QueryError(f"Level {other!r} is given twice.")
        if coarser in finer.path:
            return "nested"
        return "related" if finer.role == coarser.role and finer not in coarser.path else None

    def customer_id(self, given: str) -> str:
        engine = self.scratch.engine
        ids = f"SELECT DISTINCT CAST(customer AS VARCHAR) AS id FROM ({self.select({}, 'customer')})"
        if engine.column(f"{ids} WHERE id = $given", given=given):
            return given
        found: list[str] = []
        if self._knows("customer"):
            named = f"SELECT code FROM ({self.members('customer')}) WHERE $given IN (name, id)"
            found = engine.column(
                f"SELECT DISTINCT CAST(customer AS VARCHAR) FROM ({self.select({'code': 'customer'}, 'customer')}) "
                f"WHERE code IN ({named}) AND customer IS NOT NULL ORDER BY 1",
                given=given,
            )
        if len(found) > 1:
            listing = ", ".join(found[:10])
            raise QueryError(f"{len(found)} customers are called {given!r}: {listing}. Give the id.")
        if not found:
            raise QueryError(f"Customer {given!r} has bought nothing in this slice. Check the id or name.")
        return found[0]

    def _knows(self, level: str) -> bool:
        return any(each.name == level for each in self.bound.levels.all)

    def _select(self, levels: Mapping[str, str], fields: tuple[str, ...]) -> str:
        found = {name: self.bound.levels.find(level) for name, level in levels.items()}
        sources = {f"fact {column}": column for name in fields for column in self._sources(name)}
        columns, joins = [], []
        for name, level in found.items():
            if merged := self._merged_codes(level):
                joins.append(f"JOIN {merged} AS {name}_codes ON {name}_codes.code = facts.{name}")
            columns.append(f"{name}_codes.member AS {name}" if merged else f"facts.{name}")
        columns += [f"{self._field(name)} AS {name}" for name in fields]
        facts = self.bound.facts({**found, **sources})
        return f"SELECT {', '.join(columns)} FROM ({facts}) AS facts {' '.join(joins)}"

    def _field(self, name: str) -> str:
        if name == "revenue" and self._revenue:
            return self._revenue.transform(
                lambda node: (
                    exp.column(f"fact {node.name}", quoted=True) if isinstance(node, exp.Column) else node
                )
            ).sql("duckdb")
        parts = [quote(f"fact {column}") for column in self._sources(name)]
        if len(parts) == 1:
            return parts[0]
        whole = " AND ".join(f"{part} IS NOT NULL" for part in parts)
        named = ", ".join(f"part_{position} := {part}" for position, part in enumerate(parts))
        return f"CASE WHEN {whole} THEN struct_pack({named}) END"

    def _merged_codes(self, level: Level) -> str | None:
        """A product that moved to another category has a code for each path, and is still one item."""
        if level not in self._merged:
            self._merged[level] = None
            stored = self.bound.star.dimensions.get(level.dimension)
            if stored and stored.keyed_leaf and level.parent and level.name == stored.levels[-1]:
                members, key = self.bound.members(level), f"id_{len(level.path) - 1}"
                # A clash of hashes only costs the slower way.
                moved = f"SELECT count(DISTINCT hash({key})) < count(*) FROM ({members})"
                if self.scratch.engine.value(moved):
                    table = f"merged_codes_{len(self._merged)}"
                    latest = f"max(code) OVER (PARTITION BY {key})"
                    self.scratch.keep(table, f"SELECT code, {latest} AS member FROM ({members})")
                    self._merged[level] = table
        return self._merged[level]

    def _members(self, level: str) -> str:
        found = self.bound.levels.find(level)
        leaf = len(found.path) - 1

        def joined(kind: str, depths: range) -> str:
            return f"concat_ws({literal(' > ')}, NULL, {', '.join(f'{kind}_{depth}' for depth in depths) or 'NULL'})"

        merged = self._merged_codes(found)
        return (
            f"SELECT code, coalesce(name_{leaf}, '') AS name, coalesce(id_{leaf}, '') AS id, "
            f"{joined('name', range(leaf))} AS ancestors, {joined('id', range(leaf + 1))} AS lineage "
            f"FROM ({self.bound.members(found)})"
        ) + (f" WHERE code IN (SELECT member FROM {merged})" if merged else "")
