"""What the model alone says of each table, and the fingerprints that tell when one must be built again."""

from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.model import Dimension, Fact, Level, Model, fingerprint
from cubemine.warehouse.star import StoredDimension, StoredFact


def keying(dimension: Dimension) -> str:
    """A fingerprint of what the dimension's surrogate keys stand for."""
    return fingerprint(bool(dimension.history)) if dimension.feed else fingerprint(dimension)


def dimension_fingerprint(model: Model, dimension: Dimension) -> str:
    """It starts with the dimension's `keying`."""
    cleaning = dimension.feed and (dimension.feed.cleaning, dimension.history, model.calendar.time_zone)
    shape = dimension.chains, list(dimension.hierarchies), dimension.parent
    return keying(dimension) + fingerprint(*shape, cleaning)


def fact_fingerprint(model: Model, fact: Fact, layout: FactLayout) -> str:
    keyings = [keying(model.dimensions[role.dimension]) for role in fact.roles]
    rows = fact.feed.cleaning, fact.roles, fact.dates, fact.delete
    return fingerprint(*rows, keyings, layout.definition, model.calendar.time_zone)


def stored_dimension(dimension: Dimension, definition: str) -> StoredDimension:
    def names(levels: tuple[Level, ...]) -> tuple[str, ...]:
        return tuple(level.name for level in levels)

    feed, leaf = dimension.feed, dimension.levels[-1].key
    return StoredDimension(
        dimension.name,
        names(dimension.levels),
        names(dimension.attributes),
        keyed_leaf=feed is not None and (leaf is None or feed.key == (leaf,)),
        fingerprint=definition,
        hierarchies={title: names(levels) for title, levels in dimension.hierarchies.items()},
        has_history=bool(dimension.history),
        is_tree=bool(dimension.parent),
    )


def described_fact(fact: Fact, layout: FactLayout) -> StoredFact:
    """What the model alone tells."""
    return StoredFact(
        name=fact.name,
        roles={role.name: role.dimension for role in fact.dates + fact.roles},
        measures=layout.measures,
        basket=layout.basket,
        customer=layout.customer,
        quantity=layout.quantity,
        grain=fact.grain,
        differences=layout.differences,
        depths={role.name: role.level for role in fact.roles if role.level},
    )
