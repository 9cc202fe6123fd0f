"""Arrange describing columns into hierarchies, by their names and by which of them determine which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.fields import Field
from cubemine.warehouse.propose.view import View

_NEARLY = 0.8
"""Enough for columns whose names say that they nest: cities share names, and products move."""
_MOST_ATTRIBUTES = 8
_MOST_ATTRIBUTE_VALUES = 200
_LONGEST_MEMBER = 80
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?$")
_FAMILIES = {"product": vocabulary.PRODUCTS, "customer": vocabulary.CUSTOMERS, "store": vocabulary.STORES}
_ADDRESSES = ("billing", "shipping")
_ONLY_FOR_PRODUCTS = ("category", "subcategory", "brand", "aisle", "family")

Ranks = Mapping[str, float]


@dataclass(eq=False)
class Thing:
    """What becomes one level: a column, or an id with its name."""

    key: Field
    label: Field | None = None
    subject: tuple[str, ...] = ()

    @property
    def family(self) -> str | None:
        """`product`, `customer` or `store`, if it is one itself."""
        if self.subject == ("stock",) and self.key.is_id:
            return "product"
        return family_of(self.subject)

    def word_in(self, ranks: Ranks) -> str | None:
        """`Country/Region` is a country, but a `Category Group` is a group."""
        found = [word for word in self.subject if word in ranks]
        if not found or [word for word in self.subject if word not in _ADDRESSES][-1] not in ranks:
            return None
        return found[0] if "/" in self.key.name or found[-1] == "province" else found[-1]


@dataclass
class Hierarchy:
    name: str
    levels: list[Thing]
    attributes: list[Thing] = field(default_factory=list)


def family_of(subject: Sequence[str]) -> str | None:
    return next((name for name, words in _FAMILIES.items() if subject and subject[-1] in words), None)


def describes(each: Field) -> bool:
    """Whether a column is one to group by, and not contact details, free text or a part of a date."""
    if (
        not each.filled
        or each.kind == "date"
        or each.length > _LONGEST_MEMBER
        or _CLOCK.match(each.common[0])
    ):
        return False
    is_calendar = set(each.subject) <= vocabulary.CALENDAR | vocabulary.DATES | {
        "of",
        "the",
        "order",
        "invoice",
    }
    is_contact = each.has(*vocabulary.CONTACTS) and (
        each.distinct > 10 or each.words[-1] in {*vocabulary.CONTACTS, "line"}
    )
    return not (is_contact or each.has(*vocabulary.PERSONAL) or (each.subject and is_calendar))


def things_of(view: View, fields: Sequence[Field]) -> list[Thing]:
    """Pair each id with its name."""
    things = [Thing(each, subject=each.subject or _table_subject(each)) for each in fields]
    for thing in [each for each in things if each.key.is_id]:
        names = [each for each in things if thing in things and _could_name(each, thing)]
        names.sort(key=lambda each: (each.key.is_id, each.key.has("description"), -each.key.distinct))
        for name in names:
            if view.dependence(thing.key, name.key).strength >= _NEARLY - 0.2:
                thing.label = name.key
                things.remove(name)
                break
    return things


def _table_subject(each: Field) -> tuple[str, ...]:
    """A bare `Name` is that of what its table lists."""
    ids = [other for other in each.table.fields[:1] if other.is_id and other.distinct == each.table.rows]
    return (ids[0].subject or each.table.words[-1:]) if ids else ()


def _could_name(name: Thing, thing: Thing) -> bool:
    if name.key.kind != "text" or name.key.table is not thing.key.table:
        return False
    if name.key.is_id:
        is_readable = name.key.has("code") and not any(map(str.isdigit, "".join(name.key.common)))
        return is_readable and name is not thing and name.subject == thing.subject and not thing.family
    if name.subject == thing.subject or (thing.family and name.family == thing.family):
        return True
    return thing.family == "product" and not name.key.subject


def nested(view: View, levels: list[Thing], things: Sequence[Thing], ranks: Ranks) -> list[Thing]:
    """`levels`, with those things added that their names and the data place in the hierarchy."""
    leaves = len(levels)
    ranked = [(ranks[word], thing) for thing in things if (word := thing.word_in(ranks))]
    fixed: dict[float, Thing] = {}
    for rank, thing in ranked:
        if rank == int(rank):
            fixed.setdefault(rank, thing)
    levels = [fixed[rank] for rank in sorted(fixed)] + levels
    rank_of = {thing: rank for rank, thing in ranked}
    for rank, thing in ranked:
        if rank == int(rank) or rank in [rank_of.get(level) for level in levels]:
            continue
        usual = sum(rank_of.get(level, 99) < rank for level in levels)
        places = sorted(range(len(levels) + 1 - leaves), key=lambda place: abs(place - usual))
        fits = {place: _fit(view, levels, place, thing) for place in places}
        best = max(places, key=lambda place: round(fits[place], 2))
        if fits[best] >= _NEARLY + 0.1:
            levels.insert(best, thing)
    return levels


def _fit(view: View, levels: Sequence[Thing], place: int, thing: Thing) -> float:
    """How well a thing nests between its neighbours, if it is put at this place."""
    pairs = [(thing, levels[place - 1])] if place else []
    pairs += [(levels[place], thing)] if place < len(levels) else []
    strengths = []
    for child, parent in pairs:
        found = view.dependence(child.key, parent.key)
        # Where nearly all rows share one parent, any child seems to determine it.
        lucky = found.by_chance < 1 and found.strength < 1 and not found.is_evident(0.5)
        strengths.append(0 if lucky else found.strength)
    return min(strengths, default=1)


def extended(view: View, levels: list[Thing], things: Sequence[Thing], *, is_list: bool) -> list[Thing]:
    """`levels`, with the things added that the data alone shows to nest, finest first.

    In a list with one row per leaf, every column is determined by the leaf.
    """

    def determines(child: Thing, parent: Thing) -> bool:
        if parent.key.distinct >= child.key.distinct:
            return False
        return (is_list and child is levels[-1]) or view.dependence(child.key, parent.key).is_evident()

    levels = list(levels)
    for thing in sorted(things, key=lambda each: -each.key.distinct):
        key = thing.key
        if thing in levels or key.kind != "text" or key.distinct < 2 or key.filled < 0.95 * key.table.rows:
            continue
        if set(map(str.lower, key.common)) <= {"true", "false", "yes", "no", "y", "n", "0", "1"}:
            continue
        for place, child in enumerate(levels):
            if determines(child, thing) and (not place or determines(thing, levels[place - 1])):
                levels.insert(place, thing)
                break
    return levels


def attributes_among(things: Sequence[Thing], levels: Sequence[Thing]) -> list[Thing]:
    few = [
        thing
        for thing in things
        if thing not in levels
        and 1 < thing.key.distinct <= _MOST_ATTRIBUTE_VALUES
        and (thing.label or not thing.key.is_id)
        and not (thing.key.distinct == thing.key.table.rows > 10 and thing.key.table is levels[-1].key.table)
    ]
    return few[:_MOST_ATTRIBUTES]


def own_hierarchies(view: View, things: Sequence[Thing]) -> list[Hierarchy]:
    """The dimensions whose members come from the fact's own rows."""
    left = list(things)
    found = []
    leaves = {family: _leaf(left, family) for family in _FAMILIES}
    left = [thing for thing in left if thing not in leaves.values()]

    def take(name: str, levels: list[Thing]) -> None:
        if levels:
            found.append(Hierarchy(name, levels))
            left[:] = [thing for thing in left if thing not in levels]

    product, customer, store = ([leaf] if leaf else [] for leaf in leaves.values())
    take(
        "product",
        nested(view, product, [each for each in left if _is_product_kind(each)], vocabulary.KINDS_OF_PRODUCT),
    )
    places = _places_by_owner(left, has_store=bool(store))
    take("market", nested(view, store, places.pop("", []), vocabulary.PLACES))
    for owner, owned in places.items():
        take(f"{owner}_place", nested(view, [], owned, vocabulary.PLACES))
    # A customer who changed segment would become two members, so a level must never change.
    steady = [
        each
        for each in left
        if customer
        and (each.subject == ("segment",) or each.key.has(*vocabulary.CUSTOMERS))
        and view.dependence(customer[0].key, each.key, count_empty=True).strength == 1
    ]
    take("customer", nested(view, customer, steady, vocabulary.KINDS_OF_CUSTOMER))
    _attach_the_rest(view, found, left)
    return found + _unnamed_hierarchies(view, left)


def _leaf(things: Sequence[Thing], family: str) -> Thing | None:
    found = [thing for thing in things if thing.family == family and not thing.key.has("line")]
    return max(found, key=lambda thing: (thing.label is not None, thing.key.distinct), default=None)


def _is_product_kind(thing: Thing) -> bool:
    if thing.key.has(*vocabulary.PRODUCTS):
        return True
    owners = vocabulary.CUSTOMERS | vocabulary.STORES | vocabulary.ORDERS | vocabulary.OTHER_THINGS
    is_owned = thing.key.has(*owners, "payment", "ship", "shipping", "age")
    return thing.subject == ("department",) or (thing.key.has(*_ONLY_FOR_PRODUCTS) and not is_owned)


def _places_by_owner(things: Sequence[Thing], *, has_store: bool) -> dict[str, list[Thing]]:
    """Billing and shipping addresses are two hierarchies. The main one is under the empty name."""
    owners: dict[str, list[Thing]] = {}
    for thing in things:
        if thing.word_in(vocabulary.PLACES):
            owner = [
                word
                for word in thing.subject
                if word not in {*vocabulary.PLACES, *vocabulary.STORES, "sales"}
            ]
            owners.setdefault("_".join(owner), []).append(thing)
    if owners and "" not in owners and not has_store:
        owners[""] = owners.pop(next(iter(owners)))
    return owners


def _attach_the_rest(view: View, hierarchies: Sequence[Hierarchy], left: list[Thing]) -> None:
    """Give each dimension the columns that its leaf determines."""
    for hierarchy in sorted(hierarchies, key=lambda each: each.levels[-1].key.distinct):
        leaf = hierarchy.levels[-1]
        owned = [each for each in left if view.dependence(leaf.key, each.key).is_evident()]
        if leaf.family != "customer":
            hierarchy.levels = extended(view, hierarchy.levels, owned, is_list=False)
        hierarchy.attributes = attributes_among(owned, hierarchy.levels)
        left[:] = [each for each in left if each not in (*hierarchy.levels, *hierarchy.attributes)]


def _unnamed_hierarchies(view: View, things: Sequence[Thing]) -> list[Hierarchy]:
    rows = view.table.rows

    def is_worth_a_level(thing: Thing) -> bool:
        key = thing.key
        is_flag = (key.distinct == 1 and key.filled < rows) or key.table is not view.table
        repeats = 2 * key.distinct <= rows or (rows <= _MOST_ATTRIBUTE_VALUES and not key.is_id)
        return (key.distinct > 1 or is_flag or rows < 10) and repeats and not key.has(*vocabulary.POSTAL)

    left = sorted(filter(is_worth_a_level, things), key=lambda thing: -thing.key.distinct)
    found = []
    while left:
        leaf = left.pop(0)
        for twin in [each for each in left if not leaf.label and _are_twins(view, leaf, each)][:1]:
            key, label = sorted([leaf.key, twin.key], key=lambda each: (not each.is_id, each.length))
            leaf = Thing(key, label, label.subject)
            left.remove(twin)
        levels = extended(view, [leaf], left, is_list=False)
        left = [each for each in left if each not in levels]
        found.append(Hierarchy("", levels))
    found.sort(key=lambda each: view.fields.index(each.levels[-1].key))
    return found[: 2 * _MOST_ATTRIBUTES]


def _are_twins(view: View, one: Thing, other: Thing) -> bool:
    """Whether two columns are a code and its name."""
    if other.label or not any(
        each.is_id or any(map(str.isdigit, each.common[0])) for each in (one.key, other.key)
    ):
        return False
    return all(
        view.dependence(*pair).is_evident(0.9) for pair in ((one.key, other.key), (other.key, one.key))
    )
