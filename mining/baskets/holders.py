"""The baskets that hold given itemsets, for what bitmaps cannot tell: money, and counts by market."""

from cubemine.mining.baskets.items import Items
from cubemine.sql import Step, steps

_SQL = steps("rules")


def holders(items: Items, wanted: str, occurrences: str, value: str = "0", held: str = "true") -> Step:
    """Rows of `node`, `basket` and `value` summed over a set. The table `prefixes` has a node's `items`."""
    items.scratch.keep("prefixes", _SQL["prefixes"].fill(wanted=wanted))
    items.scratch.keep("branches", _SQL["branches"])
    items.scratch.keep("holdings", _SQL["holdings"].fill(occurrences=occurrences, value=value, held=held))
    return _SQL["holders"]
