"""What a role's permit grants of each fact. Whatever cannot be settled grants nothing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from cubemine.cubes.filters import BoundFilter, Filter, bind_filters
from cubemine.cubes.formulas.parsing import measure_of, parse
from cubemine.cubes.levels import Level, Levels
from cubemine.cubes.lookup import Lookup
from cubemine.sql.errors import QueryError, RoleError, suggest
from cubemine.warehouse.access import Snapshot
from cubemine.warehouse.model import TIME, Measure, Permit
from cubemine.warehouse.saved_levels import without_saved_levels
from cubemine.warehouse.star import Star, StoredFact

_Reference = tuple[str, str]
"""A fact's name and its measure's."""


@dataclass(frozen=True)
class Grant:
    fact: StoredFact
    """With only the measures and columns that are seen."""
    filters: list[BoundFilter]


class _Fault(RoleError):
    """What is wrong with a permit. Only its `__cause__` may name things that the role does not see."""


def grants_of(snapshot: Snapshot, permit: Permit) -> list[Grant]:
    # A saved clustering was worked out from all the facts.
    star = without_saved_levels(snapshot.star)
    try:
        written = _filters_by_fact(star, permit)
        seen = _seen_measures(star, permit, set(written))
        lookup = Lookup(replace(snapshot, star=star))
        return [
            Grant(_with_measures(fact, names), _bound(star, fact, written[fact.name], lookup))
            for fact in star.facts.values()
            if (names := [name for name in fact.measures if (fact.name, name) in seen])
        ]
    except _Fault as fault:
        raise RoleError(f"Role {permit.name!r} sees nothing, because {fault}") from fault.__cause__


def faults_of_permits(snapshot: Snapshot) -> Iterator[str]:
    """For the author of the model, who may be told of any member."""
    for permit in snapshot.star.permits.values():
        try:
            grants_of(snapshot, permit)
        except RoleError as error:
            yield f"{error} {error.__cause__ or ''}".strip()


def _filters_by_fact(star: Star, permit: Permit) -> dict[str, list[Filter]]:
    """A fact that lacks a limited level holds others' figures, so it is left out unless it is `shared`."""
    for name in (name for name in permit.shared if name not in star.facts):
        raise _Fault(f"there is no cube {name!r}. Correct the model.") from QueryError(
            suggest(name, star.facts)
        )
    written = [Filter(level, members) for level, members in permit.where.items()]
    written += [Filter(level, members, excluded=True) for level, members in permit.exclude.items()]
    uses = [(each, _uses_of(star, each.level)) for each in written]
    filters = {
        name: [replace(each, level=found[name]) for each, found in uses if name in found]
        for name in star.facts
    }
    return {
        name: each for name, each in filters.items() if len(each) == len(written) or name in permit.shared
    }


def _uses_of(star: Star, name: str) -> dict[str, str]:
    """What each fact that has the level calls it."""
    levels = {fact.name: Levels.of(star, fact) for fact in star.facts.values()}
    if dated := [fact.name for fact in star.facts.values() if fact.roles.get(name) == TIME]:
        return dict.fromkeys(dated, name)
    found = {fact: level for fact, known in levels.items() if (level := known.get(name))}
    unsettled = [
        each for fact in levels if fact not in found for each in levels[fact].all if each.name == name
    ]
    if unsettled or len({level.dimension for level in found.values()}) > 1:
        options = dict.fromkeys(map(_full_name, [*found.values(), *unsettled]))
        raise _Fault(f"level {name!r} is ambiguous. Write {' or '.join(options)} in the model.")
    if not found:
        hint = suggest(name, (each.field for known in levels.values() for each in known.all), most=40)
        raise _Fault(f"there is no level {name!r}. Correct the model.") from QueryError(hint)
    level = next(iter(found.values()))
    if level.is_time and not level.is_period:
        raise _Fault(f"{name} recurs, and only members and periods can limit a role. Correct the model.")
    for fact in levels.keys() - found.keys():
        with suppress(QueryError):
            # A limit on where goods are shipped to says nothing of where they are billed.
            if (theirs := levels[fact].counterpart(level)).role == theirs.dimension:
                found[fact] = theirs
    return {fact: _full_name(each) for fact, each in found.items() if not levels[fact].is_too_fine(each)}


def _full_name(level: Level) -> str:
    return f"{level.role}.{level.name}"


def _bound(star: Star, fact: StoredFact, filters: list[Filter], lookup: Lookup) -> list[BoundFilter]:
    try:
        return bind_filters(star, fact, filters, lookup)
    except QueryError as error:
        # The members go unnamed, since those that are excluded are what the role must not learn.
        levels = " or ".join(dict.fromkeys(each.level for each in filters))
        raise _Fault(
            f"it names a member of {levels} that is not loaded, or that shares its name. "
            "Correct the model, or load the member."
        ) from error


def _seen_measures(star: Star, permit: Permit, facts: set[str]) -> set[_Reference]:
    """A measure is seen only along with those that it is made of, which it would give away."""
    every = {(fact.name, name): each for fact in star.facts.values() for name, each in fact.measures.items()}
    listed = {text: _named(star, text) for text in permit.measures}
    wanted = {each for found in listed.values() for each in found} if listed else set(every)
    seen = {each for each in wanted if each[0] in facts}
    needs = {each: _made_of(star, each[0], every[each]) for each in seen}
    while lacking := {each for each in seen if not needs[each] <= seen}:
        seen -= lacking
    for text, found in ((text, found) for text, found in listed.items() if not found & seen):
        missing = sorted(".".join(part) for each in found for part in needs.get(each, set()) - seen)
        reason = f"It is made of {', '.join(missing)}, which the role must see too."
        reason = reason if missing else "Its cube lacks a level that limits the role, so it must be `shared`."
        raise _Fault(f"it may not see all that {text!r} shows. Correct the model.") from QueryError(reason)
    if not seen:
        raise _Fault("no cube has all the levels that limit it. Correct the model.")
    return seen


def _named(star: Star, text: str) -> set[_Reference]:
    """`revenue` is every fact's measure of that name, and `sales.revenue` is one fact's."""
    owner, _, name = text.rpartition(".")
    facts = [fact for fact in star.facts.values() if owner in ("", fact.name)]
    if found := {(fact.name, each.name) for fact in facts if (each := measure_of(fact, name))}:
        return found
    hint = suggest(name, (each for fact in star.facts.values() for each in fact.measures))
    raise _Fault(f"there is no measure {text!r}. Correct the model.") from QueryError(hint)


def _names_in(measure: Measure, *, aggregated: bool) -> list[list[str]]:
    """The dotted names inside a measure's aggregates, which are columns; or outside, which are measures."""
    tree = parse(measure.sql)
    assert tree
    return [
        [part.name for part in column.parts]
        for column in tree.find_all(exp.Column)
        if bool(column.find_ancestor(exp.AggFunc, exp.Filter)) == aggregated
    ]


def _made_of(star: Star, fact: str, measure: Measure) -> set[_Reference]:
    found = set()
    for first, *rest in _names_in(measure, aggregated=False):
        other = measure_of(star.facts[first], rest[0]) if rest and first in star.facts else None
        found.add((first, other.name) if other else (fact, first))
    return found


def _with_measures(fact: StoredFact, names: list[str]) -> StoredFact:
    """A column that serves only hidden measures is hidden, and so is a quantity that no measure shows."""
    used = {
        name: {words[-1] for words in _names_in(measure, aggregated=True)}
        for name, measure in fact.measures.items()
    }
    hidden: set[str | None] = set()
    if len(names) < len(used):
        hidden = {fact.quantity}.union(*used.values()).difference(*(used[name] for name in names))
    return replace(
        fact,
        measures={name: fact.measures[name] for name in names},
        columns={name: kind for name, kind in fact.columns.items() if name not in hidden},
        differences=tuple(name for name in fact.differences if name not in hidden),
        determined={name: roles for name, roles in fact.determined.items() if name not in hidden},
    )
