"""The baskets that hold given itemsets, for what bitmaps cannot tell: money, and counts by market."""

from cubemine.mining.baskets.items import Items
from cubemine.sql import steps

_SQL = steps("set_holders")


def holders(items: Items, wanted: str, occurrences: str, value: str = "0", held: str = "true") -> str:
    """Rows of `node`, `basket` and `value` summed over a set. The table `prefixes` has a node's `items`."""
    items.scratch.keep("prefixes", _SQL["prefixes"].fill(wanted=wanted))
    items.scratch.keep("branches", _SQL["branches"])
    items.scratch.keep("holdings", _SQL["holdings"].fill(occurrences=occurrences, value=value, held=held))
    lengths = range(1, items.engine.value("SELECT coalesce(max(length), 1) FROM branches") + 1)
    step = _SQL["first_holders"]
    for length in lengths[:-1]:
        items.scratch.keep(f"holders_{length}", step)
        step = _SQL["later_holders"].fill(shorter=f"holders_{length}")
    return " UNION ALL ".join([*(f"SELECT * FROM holders_{length}" for length in lengths[:-1]), str(step)])
