"""What a query must learn from the warehouse before it can be compiled: members' codes and loaded days."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

from cubemine.cubes.filters import BoundFilter, CodeFilter, Filter, MemberFilter, filters_above
from cubemine.cubes.levels import Level
from cubemine.cubes.member_index import KEY, PATH_MARK, Member, MemberIndex, readings
from cubemine.sql import listed, literal, quote, steps
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse import star
from cubemine.warehouse.access import Snapshot
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import Star, StoredFact

_SUBTREE = PATH_MARK + "*"
_MEMBERS_LISTED = 10
_MOST_HELD = 2_000
"""A level of up to this many members is read once, and then searched in memory."""
_MOST_REMEMBERED = 1_000
_SQL = steps("members")
_Value = TypeVar("_Value")


def remembered(state: Star, key: Hashable, find: Callable[[], _Value]) -> _Value:
    """Work something out once for each state of the warehouse."""
    value: _Value | None = state.memo.get(key)
    if value is None:
        if len(state.memo) >= _MOST_REMEMBERED:
            state.memo.clear()
        value = state.memo[key] = find()
    return value


class Lookup:
    def __init__(self, snapshot: Snapshot) -> None:
        self._engine = snapshot.engine
        self._star = snapshot.star

    def loaded_days(self, fact: StoredFact) -> list[int]:
        """The ordinals of the days on which the fact has rows, in order."""
        step = _SQL["loaded_days"].fill(day=quote(star.key_column(TIME)), fact=quote(fact.table))
        return remembered(self._star, step, lambda: [day.toordinal() for day in self._engine.column(step)])

    def codes(self, level: Level, written: Filter, above: list[CodeFilter]) -> tuple[int, ...]:
        """The codes of what a filter names. Filters on the levels `above` settle which is meant."""
        return remembered(self._star, (level, written, *above), lambda: self._codes(level, written, above))

    def codes_under(self, level: Level, above: Sequence[BoundFilter], condition: str = "true") -> str:
        """A query for the `code` of each member that filters on the level's own path keep."""
        conditions = [condition]
        for each in filters_above(above, level):
            found = f"coalesce({quote(star.code_column(each.level.name))} IN {listed(each.codes)}, false)"
            conditions.append(found if isinstance(each, MemberFilter) else f"NOT {found}")
        return self._live(level, f"{quote(star.code_column(level.name))} AS code", " AND ".join(conditions))

    def has_own_members(self, level: Level, above: Sequence[BoundFilter]) -> bool:
        """Whether any member under the filters is more than a gap: empty, or its parent over again."""
        assert level.parent
        is_own = f"{quote(level.name)} NOT IN ('', {quote(level.parent.name)})"
        return bool(self._engine.rows(f"{self.codes_under(level, above, is_own)} LIMIT 1"))

    def _codes(self, level: Level, written: Filter, above: list[CodeFilter]) -> tuple[int, ...]:
        index = self._index(level, written.members)
        codes: list[int] = []
        for text in written.members:
            if matches := index.find(text, keys_first=written.keys_first):
                codes += [member.codes[-1] for member in self._settled(level, text, matches, above)]
            elif self._is_subtree(level, text):
                root = replace(written, members=(text.removesuffix(_SUBTREE),))
                codes += self._subtree(level, self._codes(level, root, above))
            elif ".." in text:
                codes += self._range(level, text)
            elif text:
                raise QueryError(f"There is no {level.field} {text!r}. {self._suggestion(level, text)}")
        return tuple(dict.fromkeys(codes))

    def _live(self, level: Level, columns: str, condition: str) -> str:
        step = _SQL["live_members"].fill(
            columns=columns,
            level=quote(star.level_table(level.dimension, level.name)),
            dimension=quote(star.dimension_table(level.dimension)),
            code=quote(star.code_column(level.name)),
            condition=condition,
        )
        return str(step)

    def _index(self, level: Level, members: tuple[str, ...]) -> MemberIndex:
        if self._star.dimensions[level.dimension].sizes.get(level.name, 0) <= _MOST_HELD:
            return remembered(self._star, (MemberIndex, level), lambda: self._read(level, "true"))
        texts = listed({own for text in members for _, own, _ in readings(text)})
        name, key = quote(level.name), quote(star.id_column(level.name))
        return self._read(level, f"{name} IN {texts} OR {key} IN {texts}")

    def _read(self, level: Level, condition: str) -> MemberIndex:
        names = [each.name for each in level.path]
        columns = [*map(star.code_column, names), *map(star.id_column, names), *names]
        rows = self._engine.rows(self._live(level, ", ".join(map(quote, columns)), condition))
        depth = len(names)
        return MemberIndex([Member(row[:depth], row[depth:-depth], row[-depth:]) for row in rows])

    def _settled(
        self, level: Level, text: str, matches: list[Member], above: list[CodeFilter]
    ) -> list[Member]:
        for each in above:
            depth = len(each.level.ancestors)
            matches = [member for member in matches if each.admits(member.codes[depth])]
        parents = [each for each in above if each.level == level.parent and isinstance(each, MemberFilter)]
        if any(len(each.codes) == 1 for each in parents):
            # Under one parent a path would say nothing, so a name that reads as one is just a name.
            matches = [each for each in matches if text in (each.ids[-1], each.names[-1])] or matches
        stored = self._star.dimensions[level.dimension]
        by_key_alone = stored.is_keyed_leaf(level.name)
        if text and len({member.ids[-1] if by_key_alone else member.codes for member in matches}) > 1:
            paths = sorted(map(str, matches))
            more = "; ..." if paths[_MEMBERS_LISTED:] else ""
            keys = {each.ids[-1] for each in matches}
            by_key = f", or its key, as in {KEY + min(keys)!r}" if len(keys) == len(matches) else ""
            raise QueryError(
                f"{len(matches)} members of {level.field} are called {text!r}: "
                f"{'; '.join(paths[:_MEMBERS_LISTED])}{more}. "
                f"Also filter on a level above it, or give its path{by_key}."
            )
        return matches

    def _is_subtree(self, level: Level, text: str) -> bool:
        stored = self._star.dimensions[level.dimension]
        return stored.is_tree and level.name == stored.levels[-1] and text.endswith(_SUBTREE)

    def _subtree(self, level: Level, roots: tuple[int, ...]) -> list[int]:
        """In a parent-child hierarchy, the members that have one of the roots in some generation."""
        code, key = quote(star.code_column(level.name)), quote(star.id_column(level.name))
        keys = listed(self._engine.column(self._live(level, key, f"{code} IN {listed(roots)}")))
        below = " OR ".join(f"{quote(star.id_column(each.name))} IN {keys}" for each in level.path)
        return self._engine.column(self._live(level, code, below))

    def _range(self, level: Level, text: str) -> list[int]:
        """Names compare as numbers if both ends are numbers, and otherwise as text."""
        first, _, last = (end.strip() for end in text.partition(".."))
        name = quote(level.name)
        ends: list[tuple[str, str | float]] = [
            (sign, end) for sign, end in ((">=", first), ("<=", last)) if end
        ]
        try:
            ends, value = [(sign, float(end)) for sign, end in ends], f"TRY_CAST({name} AS DOUBLE)"
        except ValueError:
            value = name
        condition = " AND ".join([f"{name} <> ''", *(f"{value} {sign} {literal(end)}" for sign, end in ends)])
        codes = self._engine.column(self._live(level, quote(star.code_column(level.name)), condition))
        if not codes:
            raise QueryError(
                f"No {level.field} is called {text!r} or lies in that range. {self._suggestion(level, text)}"
            )
        return codes

    def _suggestion(self, level: Level, text: str) -> str:
        several = tuple(each.strip() for each in text.split(","))
        if several[1:] and all(map(self._index(level, several).find, several)):
            return "For several, repeat --where, or give a list in Python."
        names = self._live(level, f"{quote(level.name)} AS name", f"{quote(level.name)} <> ''")
        nearest = self._engine.column(_SQL["nearest_names"].fill(names=names, text=literal(text.lower())))
        hint = suggest(text, sorted(nearest), most=len(nearest))
        if hint.startswith("Choose") and len(nearest) > 2 * _MEMBERS_LISTED:
            return f"`cubemine members {level.field}` lists them."
        return hint
