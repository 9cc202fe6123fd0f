"""Which measure a miner takes for revenue, when none is named."""

from cubemine.cubes.formula_text import measure_of
from cubemine.warehouse.star import StoredFact

_NAMES = ("revenue", "sales", "amount", "turnover", "spend")


def named_as_revenue(fact: StoredFact) -> list[str]:
    """The likeliest first."""
    return [measure.name for name in _NAMES if (measure := measure_of(fact, name))]
