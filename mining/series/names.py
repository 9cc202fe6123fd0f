"""What members and slices are called."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cubemine.cubes.bound import BoundCube
from cubemine.cubes.filters import Filter, MemberFilter
from cubemine.cubes.levels import Level, finest
from cubemine.cubes.member_index import KEY, NAME
from cubemine.cubes.results import shown
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Ints
from cubemine.mining.series.arrow import arrow_array
from cubemine.mining.words import capitalised
from cubemine.sql import listed, literal, steps

if TYPE_CHECKING:
    import pyarrow as pa

_FEW_CODES = 200
_STEPS = steps("series")


class Members:
    """Some members of one level, in the order of their paths."""

    def __init__(self, bound: BoundCube, level: Level, codes: Ints) -> None:
        depths = range(len(level.path))
        wanted = np.unique(codes)
        self.level = level
        self._table = bound.engine.arrow(
            _STEPS["member_names"].fill(
                members=bound.members(level),
                names=", ".join(f"coalesce(name_{n}, '') AS name_{n}, id_{n}" for n in depths),
                wanted=f"code IN {listed(wanted.tolist())}" if len(wanted) <= _FEW_CODES else "true",
                order=", ".join(f"name_{n}, id_{n}" for n in depths),
            )
        )
        self._codes = np.from_dlpack(self._table["code"].combine_chunks()) if len(self._table) else wanted
        self._by_code = np.argsort(self._codes)

    def ranks(self, codes: Ints) -> Ints:
        return self._by_code[np.searchsorted(self._codes, codes, sorter=self._by_code)]

    def columns(self, codes: Ints) -> dict[Level, pa.ChunkedArray]:
        """The names of these members and of their ancestors."""
        rows = self._table.take(arrow_array(self.ranks(codes)))
        return {each: rows[f"name_{depth}"] for depth, each in enumerate(self.level.path)}

    def name(self, code: int) -> str:
        column = self._table[f"name_{len(self.level.path) - 1}"]
        return str(column[int(self.ranks(np.array(code)))].as_py())


def member_columns(
    levels: Sequence[Members], codes: Mapping[Level, Ints], series: Ints, taken: Container[str]
) -> dict[str, pa.ChunkedArray]:
    """The names of some series' members. A level called as another field is gives its dimension too."""
    return {
        f"{level.role}.{level.name}" if level.field in taken else level.field: names
        for members in levels
        for level, names in members.columns(codes[members.level][series]).items()
    }


def segment_names(
    bound: BoundCube, segment: Sequence[tuple[Level, int]], *, unique: bool = True
) -> dict[str, str]:
    """Members by level, as a slice is written. A namesake is told apart by an ancestor or by its key."""
    names: dict[str, str] = {}
    for level, code in segment:
        depth = len(level.path) - 1
        above = ", ".join(["NULL", *(f"coalesce(name_{n}, '')" for n in range(depth))])
        slots = {"members": bound.members(level), "depth": depth, "code": int(code)}
        rows = bound.engine.rows(_STEPS["namesakes"].fill(names=above, **slots))
        name, key, _, _, *ancestors = next(row for row in rows if row[2] == code)
        others = [row[4:] for row in rows if row[2] != code and unique]
        for position in reversed(range(depth)):
            alike = [other for other in others if other[position] == ancestors[position]]
            if len(alike) < len(others):
                names[level.path[position].field] = ancestors[position]
            others = alike
        if unique and key and name != key:
            step = _STEPS["crossed_names"].fill(name=literal(name), key=literal(key), **slots)
            name_is_a_key, key_is_a_name = bound.engine.row(step)
            name, key = (NAME + name if name_is_a_key else name), (KEY + key if key_is_a_name else key)
        names[level.field] = key if others else name
    return names


def segment_name(members: Mapping[str, str]) -> str:
    return " / ".join(member_name(level, member) for level, member in members.items())


def subject(measure: str, filters: Sequence[Filter], bound: BoundCube) -> str:
    """What a question is about, as in "Units for Boston"."""
    # One member goes by its name, however it was written, and with only the ancestors that tell it apart.
    fixed = {
        each.level: each.codes[0]
        for each in bound.filters
        if isinstance(each, MemberFilter) and len(each.codes) == 1 and not each.level.is_time
    }
    named = segment_names(bound, [(level, fixed[level]) for level in finest(fixed)])
    members = [Filter(level, (member,)) for level, member in named.items()]
    members += [
        each for each in facts.member_filters(bound, filters) if bound.levels.get(each.level) not in fixed
    ]
    name = capitalised(measure.replace("_", " "))
    return f"{name} for {slice_name(members)}" if members else name


def slice_name(filters: Sequence[Filter]) -> str:
    """A slice as a person would say it: "Boston, Dairy or Bakery"."""
    names = (" or ".join(member_name(each.level, member) for member in each.members) for each in filters)
    return ", ".join(
        f"all but {name}" if each.excluded else name for each, name in zip(filters, names, strict=True)
    )


def member_name(level: str, member: str) -> str:
    """A number or an empty name means nothing without its level."""
    speaks_for_itself = sum(map(str.isalpha, member)) > max(1, len(member) / 2)
    return shown(member).strip() if speaks_for_itself else f"{level} {shown(member)}"
