"""Levels that a miner made, such as customer segments. To a reader each is a dimension with one level.

Its table shares the keys of the dimension whose members it groups, and each load makes it afresh from the
members' natural keys.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse import star as names
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import CYCLES
from cubemine.warehouse.star import Star, StoredDimension

_SQL = steps("saved_levels")
_SUFFIX = "__saved"


@dataclass(frozen=True)
class SavedLevel:
    name: str
    fact: str
    role: str
    """The role whose members it groups. It is empty, as the next two are, if it groups the fact's rows."""
    dimension: str
    keys: list[str]
    """The levels whose ids tell a member apart, its own last."""
    groups: list[str]
    """The names of groups 1, 2, ..."""
    recipe: dict[str, Any]
    """What the miner needs to assign new members."""

    @property
    def assigned(self) -> str:
        """The table of each member's ids, its group's `code`, and whether it `is_original`."""
        return quote("meta", f"level_{self.name}")

    @property
    def id_columns(self) -> list[str]:
        """In the table that it groups."""
        if not self.role:
            return [names.FILE, names.LINE]
        return self.keys if self.dimension == TIME else list(map(names.id_column, self.keys))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def obstacle(self, star: Star) -> str | None:
        """Why a star, without its saved levels, cannot have this one."""
        if self.name.lower() in _names_in_use(star):
            return f"the model uses the name {self.name!r}"
        if self.fact not in star.facts:
            return f"the model has no fact {self.fact!r}"
        if not self._role_in(star, self.fact) and self.role:
            return f"{self.fact!r} has no level {self.role}.{self.keys[-1]} under the same levels"
        return None

    def _role_in(self, star: Star, name: str) -> str | None:
        """The role through which a fact reaches the members: the one of the same name, or its only one."""
        fact = star.facts[name]
        roles = [role for role, dimension in fact.roles.items() if dimension == self.dimension]
        role = self.role if self.role in roles else roles[0] if len(roles) == 1 else None
        if role is None:
            return None
        if self.dimension == TIME:
            calendar = star.calendar
            known = self.keys[0] in (*calendar.levels, *CYCLES) and role == TIME
            return role if known and calendar.nests(fact.grain, self.keys[0]) else None
        levels = {level for chain in star.chains_of(fact, role) for level in chain}
        return role if levels.issuperset(self.keys) else None

    def added_to(self, star: Star) -> Star:
        dimension = StoredDimension(
            self.name + _SUFFIX,
            (self.name,),
            sizes={self.name: len(self.groups) + 1},
            groups=self.keys[-1] if self.role else None,
        )
        facts = dict(star.facts)
        for name, fact in star.facts.items():
            via = self._role_in(star, name) if self.role else "" if name == self.fact else None
            if via is not None:
                roles = fact.roles | {self.name: dimension.name}
                facts[name] = replace(fact, roles=roles, via=fact.via | {self.name: via})
        return replace(star, dimensions=star.dimensions | {dimension.name: dimension}, facts=facts)


def _names_in_use(star: Star) -> set[str]:
    used = [*star.calendar.levels, *CYCLES]
    for fact in star.facts.values():
        used += [*fact.roles, *fact.measures]
    for dimension in star.dimensions.values():
        used += [*dimension.hierarchies, *(level for chain in dimension.chains for level in chain)]
    return {name.lower() for name in used}


def without_saved_levels(star: Star) -> Star:
    """The star that the model describes."""
    facts = {
        name: replace(
            fact, roles={role: each for role, each in fact.roles.items() if role not in fact.via}, via={}
        )
        for name, fact in star.facts.items()
    }
    dimensions = {name: each for name, each in star.dimensions.items() if not name.endswith(_SUFFIX)}
    return replace(star, dimensions=dimensions, facts=facts)


def read_saved_levels(engine: Engine, *, only_stale: bool = False) -> list[SavedLevel]:
    """In the order of saving, since one may have been made on a slice by another."""
    if not engine.value(_SQL["has_table"], table="levels"):
        return []
    rows = engine.rows("SELECT definition, stale FROM meta.levels ORDER BY rowid")
    return [SavedLevel(**json.loads(definition)) for definition, stale in rows if stale or not only_stale]


def link_saved_levels(engine: Engine, derived: Star, notes: list[str]) -> Star:
    """Add the saved levels to a star that a load or an undo has just derived. New members have no group."""
    levels = read_saved_levels(engine)
    for level in levels:
        obstacle = level.obstacle(derived)
        drop_tables(engine, level.name)
        stale = "UPDATE meta.levels SET stale = $stale WHERE name = $name"
        engine.run(stale, stale=not obstacle, name=level.name)
        if obstacle:
            notes.append(f"The saved level {level.name!r} is set aside while {obstacle}.")
        else:
            create_tables(engine, level)
    return with_saved_levels(derived, levels)


def with_saved_levels(derived: Star, levels: list[SavedLevel]) -> Star:
    star = derived
    for level in levels:
        star = star if level.obstacle(derived) else level.added_to(star)
    return star


def _tables(name: str) -> tuple[str, str]:
    return quote(names.dimension_table(name + _SUFFIX)), quote(names.level_table(name + _SUFFIX, name))


def drop_tables(engine: Engine, name: str) -> None:
    for table in _tables(name):
        engine.run(f"DROP TABLE IF EXISTS {table}")


def create_tables(engine: Engine, level: SavedLevel) -> None:
    dimension_table, level_table = _tables(level.name)
    pieces = {
        "dimension_table": dimension_table,
        "level_table": level_table,
        "assigned": level.assigned,
        "name": quote(level.name),
        "id": quote(names.id_column(level.name)),
        "code": quote(names.code_column(level.name)),
        "same_member": " AND ".join(
            f"{quote('base', column)} IS NOT DISTINCT FROM assigned.id_{at}"
            for at, column in enumerate(level.id_columns)
        ),
    }
    if level.role:
        key, own_key = (quote(names.key_column(each)) for each in (level.dimension, level.name + _SUFFIX))
        pieces |= {"base": quote(names.dimension_table(level.dimension)), "keys": f"base.{key} AS {own_key}"}
    else:
        pieces |= {"base": quote(names.fact_table(level.fact)), "keys": ", ".join(level.id_columns)}
        engine.run(_SQL["forget_gone_rows"].fill(**pieces))
    engine.run(_SQL["groups"].fill(**pieces), names=["", *level.groups])
    engine.run(_SQL["dimension"].fill(**pieces))
