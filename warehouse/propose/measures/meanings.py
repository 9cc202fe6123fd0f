"""What a column of numbers is: an amount, a price, a ratio, or only a label."""

import itertools
from enum import Enum

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field

_MEASURED = frozenset().union(
    *(vocabulary.REVENUES, vocabulary.QUANTITIES, vocabulary.PRICES, vocabulary.COSTS, vocabulary.CHARGES),
    *(vocabulary.BALANCES, vocabulary.READINGS, ("profit", "count", "of")),
)
_NUMBERED = frozenset().union(
    *(vocabulary.LABELS, vocabulary.CALENDAR, vocabulary.PLACES, vocabulary.KINDS_OF_PRODUCT),
    *(*vocabulary.FAMILIES.values(), vocabulary.ORDERS - {"sale"}, vocabulary.OTHER_THINGS),
)


class Meaning(Enum):
    LABEL = "a code or a label"
    RATIO = "a ratio"
    PRICE = "an amount per unit"
    READING = "a reading"
    BALANCE = "a balance"
    RUNNING = "a running total"
    QUANTITY = "a quantity"
    REVENUE = "an amount"
    COST = "a cost"
    PROFIT = "a profit"
    OTHER = "a number"


def meaning_of(each: Field) -> Meaning:
    """What a column is, by its name and its own values."""
    if each.kind != "number" or each.least is None or _is_label(each):
        return Meaning.LABEL
    is_fraction = not each.is_whole and max(abs(each.least), abs(each.most)) <= 1
    is_percent = any("%" in text for text in each.common[:5]) or each.has("percent")
    is_total = each.has(*vocabulary.WHOLE_LINE - {"line"}) or (each.has("line") and not each.has("item"))
    has_money = each.has(*vocabulary.PRICES, *vocabulary.COSTS, "amount", "value", "profit")
    is_price = each.has(*vocabulary.PRICES) or each.words in (("rate",), ("each",))
    is_profit_margin = each.words[-1:] == ("margin",) and each.has("profit")
    is_count = each.has(*vocabulary.QUANTITIES, "unit") or each.words in (("item",), ("total", "item"))
    in_order = [
        (Meaning.RATIO, is_percent or (is_fraction and each.has("margin", *vocabulary.CHARGES))),
        (Meaning.PRICE, not is_total and (is_price or (has_money and each.has(*vocabulary.PER_UNIT)))),
        (Meaning.READING, each.has(*vocabulary.READINGS, "time")),
        (Meaning.RATIO, each.has(*vocabulary.RATIOS) or is_profit_margin),
        (Meaning.BALANCE, each.has(*vocabulary.BALANCES)),
        (Meaning.RUNNING, _is_running(each)),
        (Meaning.PROFIT, each.has("profit") or {"gross", "income"} <= set(each.words)),
        (Meaning.OTHER, each.has(*vocabulary.OTHER_AMOUNTS)),
        (Meaning.COST, each.has(*vocabulary.COSTS)),
        (Meaning.QUANTITY, is_count),
        (Meaning.REVENUE, each.has(*vocabulary.REVENUES, "sale", *vocabulary.PRICES)),
    ]
    return next((meaning for meaning, holds in in_order if holds), Meaning.OTHER)


def _is_running(each: Field) -> bool:
    """`Running Total` is one, but not `Running Shoes Sales`."""
    following = dict(itertools.pairwise(each.words)).get("running", "sum")
    return each.has(*vocabulary.RUNNING) and following in {*_MEASURED, "sum", "unit", "order"}


def _is_label(each: Field) -> bool:
    if each.is_id or each.has(*vocabulary.POSTAL, *vocabulary.CONTACTS):
        return True
    could_name = each.is_whole and not each.is_plural
    if could_name and _only_qualifies_a_thing(each.words):
        return True
    if each.has(*_MEASURED) or each.ends_with(*vocabulary.AMOUNT_ENDINGS):
        return set(each.words) <= vocabulary.CALENDAR | {"of"}
    if could_name and _NUMBERED.intersection(each.words[-1:]):
        return True
    return each.is_whole and (each.has("index", "unnamed", "line") or _has_values_of_a_label(each))


def _has_values_of_a_label(each: Field) -> bool:
    rows = each.table.rows
    is_serial = each.distinct == rows > 5 and each.most - each.least == rows - 1
    is_long_code = each.least >= 10**7 and len(str(int(each.least))) == len(str(int(each.most)))
    if is_serial or is_long_code or each.is_plural:
        return bool(is_serial or is_long_code)
    if (each.least, each.most) == (0, 1):
        return True
    numbers = (other for other in each.table.fields if other.kind == "number" and other.least is not None)
    is_planned = each.has("budget", "target", "plan", "forecast")
    return _is_narrow(each) and not is_planned and not all(map(_is_narrow, numbers))


def _only_qualifies_a_thing(words: tuple[str, ...]) -> bool:
    """`Sales Rep` and `Cost Center` are neither sales nor costs."""
    things = {*vocabulary.LABELS, *vocabulary.OTHER_THINGS, *vocabulary.PLACES, *vocabulary.STORES}
    things = (things | {"order", "invoice", "year", "group", "category"}) - {"line"}
    qualifiers = ("sales", "cost", "profit", "tax", "price", "discount", "shipping")
    return len(words) == 2 and words[0] in qualifiers and words[1] in things


def _is_narrow(each: Field) -> bool:
    """Years, and ids that count up from a round number, lie close together and far from zero."""
    return bool(each.is_whole and each.least >= 100 and each.most <= 1.1 * each.least)
