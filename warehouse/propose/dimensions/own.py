"""The hierarchies of dimensions whose members come from the fact's own rows."""

from collections.abc import Sequence

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import Grouping
from cubemine.warehouse.propose.dimensions.nesting import (
    FEW_MEMBERS,
    Hierarchy,
    attributes_among,
    extended,
    nested,
)
from cubemine.warehouse.propose.tables.view import View

_MOST_UNNAMED = 20
_ONLY_FOR_PRODUCTS = ("category", "subcategory", "brand", "aisle", "family")


def own_hierarchies(view: View, groupings: Sequence[Grouping]) -> list[Hierarchy]:
    left = list(groupings)
    found = []
    leaves = {family: _leaf(left, family) for family in vocabulary.FAMILIES}
    left = [grouping for grouping in left if grouping not in leaves.values()]

    def take(name: str, levels: list[Grouping]) -> None:
        if levels:
            found.append(Hierarchy(name, levels))
            left[:] = [grouping for grouping in left if grouping not in levels]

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


def _leaf(groupings: Sequence[Grouping], family: str) -> Grouping | None:
    found = [grouping for grouping in groupings if grouping.family == family and not grouping.key.has("line")]
    return max(found, key=lambda grouping: (grouping.label is not None, grouping.key.distinct), default=None)


def _is_product_kind(grouping: Grouping) -> bool:
    if grouping.key.has(*vocabulary.PRODUCTS):
        return True
    owners = vocabulary.CUSTOMERS | vocabulary.STORES | vocabulary.ORDERS | vocabulary.OTHER_THINGS
    is_owned = grouping.key.has(*owners, "payment", "ship", "shipping", "age")
    return grouping.subject == ("department",) or (grouping.key.has(*_ONLY_FOR_PRODUCTS) and not is_owned)


def _places_by_owner(groupings: Sequence[Grouping], *, has_store: bool) -> dict[str, list[Grouping]]:
    """Billing and shipping addresses are two hierarchies. The main one is under the empty name."""
    owners: dict[str, list[Grouping]] = {}
    for grouping in groupings:
        if grouping.word_in(vocabulary.PLACES):
            owner = [
                word
                for word in grouping.subject
                if word not in {*vocabulary.PLACES, *vocabulary.STORES, "sales"}
            ]
            owners.setdefault("_".join(owner), []).append(grouping)
    if owners and "" not in owners and not has_store:
        owners[""] = owners.pop(next(iter(owners)))
    return owners


def _attach_the_rest(view: View, hierarchies: Sequence[Hierarchy], left: list[Grouping]) -> None:
    """Give each dimension the columns that its leaf determines."""
    for hierarchy in sorted(hierarchies, key=lambda each: each.levels[-1].key.distinct):
        leaf = hierarchy.levels[-1]
        owned = [each for each in left if view.dependence(leaf.key, each.key).is_evident()]
        if leaf.family != "customer":
            hierarchy.levels = extended(view, hierarchy.levels, owned, is_list=False)
        hierarchy.attributes = attributes_among(owned, hierarchy.levels)
        left[:] = [each for each in left if each not in (*hierarchy.levels, *hierarchy.attributes)]


def _unnamed_hierarchies(view: View, groupings: Sequence[Grouping]) -> list[Hierarchy]:
    rows = view.table.rows

    def is_worth_a_level(grouping: Grouping) -> bool:
        key = grouping.key
        is_flag = (key.distinct == 1 and key.filled < rows) or key.table is not view.table
        repeats = 2 * key.distinct <= rows or (rows <= FEW_MEMBERS and not key.is_id)
        return (key.distinct > 1 or is_flag or rows < 10) and repeats and not key.has(*vocabulary.POSTAL)

    left = sorted(filter(is_worth_a_level, groupings), key=lambda grouping: -grouping.key.distinct)
    found = []
    while left:
        leaf = left.pop(0)
        for twin in [each for each in left if not leaf.label and _are_twins(view, leaf, each)][:1]:
            key, label = sorted([leaf.key, twin.key], key=lambda each: (not each.is_id, each.length))
            leaf = Grouping(key, label, label.subject)
            left.remove(twin)
        levels = extended(view, [leaf], left, is_list=False)
        left = [each for each in left if each not in levels]
        found.append(Hierarchy("", levels))
    found.sort(key=lambda each: view.fields.index(each.levels[-1].key))
    return found[:_MOST_UNNAMED]


def _are_twins(view: View, one: Grouping, other: Grouping) -> bool:
    """Whether two columns are a code and its name."""
    if other.label or not any(
        each.is_id or any(map(str.isdigit, each.common[0])) for each in (one.key, other.key)
    ):
        return False
    return all(
        view.dependence(*pair).is_evident(0.9) for pair in ((one.key, other.key), (other.key, one.key))
    )
