"""Spread a member's facts over another level: spend by category, its shares, or what was bought at all."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.levels import Level
from cubemine.mining.features.cube import slices
from cubemine.mining.features.population import SQL, new_table
from cubemine.mining.features.variables import Kind, Variable
from cubemine.sql import listed, literal, quote
from cubemine.sql.errors import QueryError

MOST_MEMBERS = 100
_WRITTEN = re.compile(r"(.*[^:]):([^:]+)")


@dataclass(frozen=True)
class Profile:
    kind: Kind
    measure: str
    level: str

    @classmethod
    def written(cls, bound: BoundCube, text: str) -> Profile | None:
        """From `MEASURE:LEVEL`, `MEASURE.share:LEVEL`, `share:LEVEL` or `bought:LEVEL`."""
        if text in bound.fact.measures or not (found := _WRITTEN.fullmatch(text)):
            return None
        measure, level = found[1].strip(), bound.levels.find(found[2].strip()).field
        if measure == "bought":
            return cls("bought", "", level)
        if measure != "share" and not measure.endswith(".share"):
            return cls("amount", measure, level)
        measure = measure.removesuffix("share").removesuffix(".") or slices.money_measure(bound)
        if not slices.is_total(bound, measure):
            raise QueryError(f"{measure!r} does not add up, so it has no shares. Write {measure}:{level}.")
        return cls("share", measure, level)

    @classmethod
    def of(cls, variable: Variable) -> Profile:
        return cls(variable.kind, variable.source, variable.level)


class Profiles:
    """The profiles of one level's members. Each takes one pass over the facts."""

    def __init__(self, bound: BoundCube, level: Level, notes: list[str]) -> None:
        self._bound = bound
        self._level = level
        self._notes = notes
        self._tables: dict[Profile, str] = {}

    def variables(self, profile: Profile) -> list[Variable]:
        """One for each of the other level's largest members."""
        other = self._bound.levels.find(profile.level)
        rows = self._bound.engine.rows(
            SQL["largest_members"].fill(
                cells=self._cells(profile), members=self._texts(profile), most=MOST_MEMBERS
            )
        )
        if rows and (count := rows[0][-1]) > MOST_MEMBERS:
            self._notes.append(f"Of {count:,} members of {other.field}, the {MOST_MEMBERS} largest are used.")
        rows.sort(key=lambda row: row[3] if other.is_time else row[1:3])
        labels = _distinct_labels([(name, path, f"{path} ({key})") for key, name, path, *_ in rows])
        title = {"bought": "bought {}", "share": "{1} share of {0}", "amount": "{1} of {0}"}[profile.kind]
        return [
            Variable(title.format(label, profile.measure), profile.kind, profile.measure, profile.level, key)
            for label, (key, *_) in zip(labels, rows, strict=True)
        ]

    def columns(self, profile: Profile, keys: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        """Queries to be joined by `code`, and SQL over them for each column of `keys`."""
        cells = self._cells(profile)
        is_total = profile.kind != "amount" or slices.is_total(self._bound, profile.measure)
        cases = (f"WHEN key = {literal(key)} THEN {place}" for place, key in enumerate(keys.values(), 1))
        places = SQL["places"].fill(
            cells=cells, members=self._texts(profile), places=" ".join(cases), keys=listed(keys.values())
        )
        amounts = [
            f"{'sum' if is_total else 'avg'}(CASE WHEN place = {place} THEN amount END) AS {column}"
            for place, column in enumerate(keys, 1)
        ]
        queries, value = [], "coalesce({}, 0)" if is_total else "{}"
        if profile.kind == "bought":
            value = f"sign({value})"
        elif profile.kind == "share":
            # A net refund is no spend, so shares stay between 0 and 1.
            spend, kept, others = "sum(greatest(amount, 0))", f"kept_{cells}", f"others_{cells}"
            amounts.append(f"{spend} AS {kept}")
            queries.append(
                f"SELECT code, {spend} AS {others} FROM ({places}) WHERE place IS NULL GROUP BY code"
            )
            value = f"greatest({value}, 0) / nullif(coalesce({kept}, 0) + coalesce({others}, 0), 0)"
        # A wide row is costly, so only those who have one of the keys get one.
        queries.append(f"SELECT code, {', '.join(amounts)} FROM ({places}) WHERE place > 0 GROUP BY code")
        return queries, {column: value.format(column) for column in keys}

    def _texts(self, profile: Profile) -> str:
        return slices.member_texts(self._bound, self._bound.levels.find(profile.level))

    def _cells(self, profile: Profile) -> str:
        if profile not in self._tables:
            bound = self._bound
            other = bound.levels.by_key(bound.levels.find(profile.level))
            if other == self._level:
                raise QueryError(f"{profile.level} cannot be described by itself. Name another level.")
            cells = bound.cells({"code": self._level, "other": other}, {"amount": self._amount(profile)})
            slices.refuse_other_than_numbers(bound.engine.types(cells), {"amount": profile.measure})
            amount = "CASE WHEN amount > 0 THEN 1 ELSE 0 END" if profile.kind == "bought" else "amount"
            table = self._tables[profile] = new_table("profile")
            bound.engine.keep(table, f"SELECT code, other, CAST({amount} AS DOUBLE) AS amount FROM ({cells})")
        return self._tables[profile]

    def _amount(self, profile: Profile) -> str:
        if profile.kind != "bought":
            return profile.measure
        quantity = self._bound.fact.quantity
        return f"sum({quote(quantity)})" if quantity else "count(*)"


def _distinct_labels(choices: Sequence[tuple[str, ...]]) -> list[str]:
    """For each member, the shortest of its labels that no other has."""
    uses = Counter(label for labels in choices for label in set(labels))
    return [next((each for each in labels if uses[each] == 1), labels[-1]) or "(empty)" for labels in choices]
