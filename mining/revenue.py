"""Which measure a miner takes for revenue, when none is named."""

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.star import StoredFact

_NAMES = ("revenue", "sales", "amount", "turnover", "spend")
_OTHER_THINGS = {*vocabulary.QUANTITIES, *vocabulary.COSTS, *vocabulary.CHARGES, "unit", "return"}


def named_as_revenue(fact: StoredFact) -> list[str]:
    """The likeliest first: `revenue`, or else one such as `store_sales`, but not `unit_sales`."""
    exact = [name for word in _NAMES for name in fact.measures if name.lower() == word]
    alike = [
        name
        for word in _NAMES
        for name in fact.measures
        if word in name.lower() and _OTHER_THINGS.isdisjoint(vocabulary.words(name))
    ]
    return list(dict.fromkeys([*exact, *alike]))
