"""The lines of a cube's slice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level
from cubemine.mining.baskets.lines.base import Lines
from cubemine.mining.revenue import named_as_revenue
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.model import TIME

_ITEM_WORDS = ("product", "item", "sku", "article")


@dataclass
class CubeLines(Lines):
    bound: BoundCube

    def __post_init__(self) -> None:
        self._merged: dict[Level, str | None] = {}
        self._fact_columns: dict[str, str] = {}
        fact = self.bound.fact
        sources = {"basket": fact.basket, "customer": (fact.customer,), "quantity": (fact.quantity,)}
        if fact.has_time:
            sources |= {"day": (star.key_column(TIME),), "second": (star.second_column(TIME),)}
        for name, columns in sources.items():
            self._parts[name] = [quote(self._alias(column)) for column in columns if column]
        if fact.has_time:
            self._parts["second"] = [f"coalesce({self._parts['second'][0]}, 0)"]

    def _alias(self, column: str) -> str:
        alias = f"column_{len(self._fact_columns)}"
        self._fact_columns[alias] = column
        return alias

    def select(self, levels: Mapping[str, str], *fields: str) -> str:
        found = {name: self.bound.levels.find(level) for name, level in levels.items()}
        columns, joins = self._columns(fields), []
        used = {alias: name for alias, name in self._fact_columns.items() if quote(alias) in "".join(columns)}
        for name, level in found.items():
            if merged := self._merged_codes(level):
                joins.append(f"JOIN {merged} AS {name}_codes ON {name}_codes.code = facts.{name}")
            columns.append(f"{name}_codes.member AS {name}" if merged else f"facts.{name}")
        facts = self.bound.facts({**found, **used})
        return f"SELECT {', '.join(columns)} FROM ({facts}) AS facts {' '.join(joins)}"

    def members(self, level: str) -> str:
        found = self.bound.levels.find(level)
        leaf = len(found.path) - 1
        merged = self._merged_codes(found)
        return (
            f"SELECT code, coalesce(name_{leaf}, '') AS name, coalesce(id_{leaf}, '') AS id, "
            f"{_path('name', range(leaf))} AS ancestors, {_path('id', range(leaf + 1))} AS lineage "
            f"FROM ({self.bound.members(found)})"
        ) + (f" WHERE code IN (SELECT member FROM {merged})" if merged else "")

    def _merged_codes(self, level: Level) -> str | None:
        """A product that moved to another category has a code for each path, and is still one item."""
        stored = self.bound.star.dimensions.get(level.dimension)
        if not (stored and level.parent and stored.is_keyed_leaf(level.name)):
            return None
        if level not in self._merged:
            members, key = self.bound.members(level), f"id_{len(level.path) - 1}"
            # A clash of hashes only costs the slower way.
            moved = self.scratch.engine.value(
                f"SELECT count(DISTINCT hash({key})) < count(*) FROM ({members})"
            )
            table = self._merged[level] = f"merged_codes_{len(self._merged)}" if moved else None
            if table:
                latest = f"max(code) OVER (PARTITION BY {key})"
                self.scratch.keep(table, f"SELECT code, {latest} AS member FROM ({members})")
        return self._merged[level]

    def default_level(self) -> str:
        levels = self.bound.levels
        leaves = [each[-1] for each in levels.hierarchies if not (each[-1].is_time or each[-1].is_attribute)]
        leaves = [level for level in dict.fromkeys(leaves) if level.name != "customer"]
        named = [level for level in leaves if any(word in level.role.lower() for word in _ITEM_WORDS)]
        if len(named or leaves) != 1:
            choices = suggest("", (level.field for level in levels.all if not level.is_time))
            raise QueryError(f"Say which level holds the items (--level). {choices}")
        return (named or leaves)[0].field

    def use_revenue(self, name: str | None) -> None:
        measures = self.bound.fact.measures
        if name is not None and name not in measures:
            raise QueryError(f"There is no measure {name!r}. {suggest(name, measures)}")
        for each in named_as_revenue(self.bound.fact) if name is None else [name]:
            tree = sqlglot.parse_one(measures[each].sql, dialect="duckdb")
            if isinstance(tree, exp.Sum) and not tree.find(exp.Distinct) and not measures[each].over_time:
                for column in list(tree.find_all(exp.Column)):
                    column.replace(exp.column(self._alias(column.name), quoted=True))
                self._parts["revenue"] = [tree.this.sql("duckdb")]
                return
        if name is not None:
            raise QueryError(f"Measure {name!r} is not a plain sum, so it cannot stand for a rule's revenue.")

    def is_period(self, level: str) -> bool:
        return self.bound.levels.find(level).is_period

    def relation(self, level: str, other: str) -> str | None:
        finer, coarser = self.bound.levels.find(level), self.bound.levels.find(other)
        if finer == coarser:
            raise QueryError(f"Level {other!r} is given twice.")
        if coarser in finer.ancestors:
            return "nested"
        return "related" if finer.role == coarser.role and finer not in coarser.ancestors else None

    def _lacking(self, setting: str) -> str:
        name = self.bound.fact.name
        return f"Cube {name!r} has no {setting}. Name its column with `{setting}:` in the model, then load."

    def _customers_called(self, name: str) -> list[str]:
        if not self.bound.levels.get("customer"):
            return []
        rows = self.select({"code": "customer"}, "customer")
        named = f"SELECT code FROM ({self.members('customer')}) WHERE $name IN (name, id)"
        return self.scratch.engine.column(
            f"SELECT DISTINCT CAST(customer AS VARCHAR) FROM ({rows}) "
            f"WHERE code IN ({named}) AND customer IS NOT NULL ORDER BY 1",
            name=name,
        )


def _path(kind: str, depths: Iterable[int]) -> str:
    return f"concat_ws(' > ', {', '.join(f'{kind}_{depth}' for depth in depths) or 'NULL'})"
