"""What a column of numbers is: an amount, a price, a ratio, or only a label."""

from enum import Enum

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.fields import Field


class Meaning(Enum):
    LABEL = "a code or a label"
    RATIO = "a ratio"
    PRICE = "an amount per unit"
    READING = "a reading"
    BALANCE = "a balance"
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
    tests = {
        Meaning.RATIO: is_percent or (is_fraction and each.has("margin", *vocabulary.CHARGES)),
        Meaning.PRICE: not is_total
        and (
            each.has(*vocabulary.PRICES)
            or each.words in (("rate",), ("each",))
            or (has_money and each.has(*vocabulary.PER_UNIT))
        ),
        Meaning.READING: each.has(*vocabulary.READINGS, "time"),
        None: each.has(*vocabulary.RATIOS) or (each.words[-1:] == ("margin",) and each.has("profit")),
        Meaning.BALANCE: each.has(*vocabulary.BALANCES),
        Meaning.PROFIT: each.has("profit") or {"gross", "income"} <= set(each.words),
        Meaning.OTHER: each.has(*vocabulary.CHARGES, "weight", "margin", "count", "budget", "target"),
        Meaning.COST: each.has(*vocabulary.COSTS),
        Meaning.QUANTITY: each.has(*vocabulary.QUANTITIES, "unit")
        or each.words in (("item",), ("total", "item")),
        Meaning.REVENUE: each.has(*vocabulary.REVENUES, "sale", *vocabulary.PRICES),
    }
    return next((meaning or Meaning.RATIO for meaning, holds in tests.items() if holds), Meaning.OTHER)


def _is_label(each: Field) -> bool:
    if each.is_id or each.has(*vocabulary.POSTAL, *vocabulary.CONTACTS):
        return True
    if each.is_whole and not each.is_plural and _only_qualifies_a_thing(each.words):
        return True
    amounts = (*vocabulary.REVENUES, *vocabulary.QUANTITIES, *vocabulary.PRICES, *vocabulary.COSTS, "profit")
    if each.has(*amounts, *vocabulary.CHARGES, *vocabulary.BALANCES, *vocabulary.READINGS, "count", "of"):
        return set(each.words) <= vocabulary.CALENDAR | {"of"}
    if not each.is_whole:
        return False
    named = (
        vocabulary.LABELS
        | vocabulary.CALENDAR
        | vocabulary.PRODUCTS
        | vocabulary.CUSTOMERS
        | vocabulary.STORES
    )
    named |= {
        *vocabulary.ORDERS - {"sale"},
        *vocabulary.OTHER_THINGS,
        *vocabulary.PLACES,
        *vocabulary.KINDS_OF_PRODUCT,
    }
    if (each.words[-1:] and each.words[-1] in named and not each.is_plural) or each.has(
        "index", "unnamed", "line"
    ):
        return True
    rows = each.table.rows
    is_serial = each.distinct == rows > 5 and each.most - each.least == rows - 1
    is_long_code = each.least >= 10**7 and len(str(int(each.least))) == len(str(int(each.most)))
    is_flag = (each.least, each.most) == (0, 1) and not each.is_plural
    others = [other for other in each.table.fields if other.kind == "number" and other.least is not None]
    is_code = _is_narrow(each) and not all(map(_is_narrow, others)) and not each.is_plural
    is_planned = each.has("budget", "target", "plan", "forecast")
    return bool(is_serial or is_long_code or is_flag or (is_code and not is_planned))


def _only_qualifies_a_thing(words: tuple[str, ...]) -> bool:
    """`Sales Rep` and `Cost Center` are neither sales nor costs."""
    things = {*vocabulary.LABELS, *vocabulary.OTHER_THINGS, *vocabulary.PLACES, *vocabulary.STORES}
    things = (things | {"order", "invoice", "year", "group", "category"}) - {"line"}
    qualifiers = ("sales", "cost", "profit", "tax", "price", "discount", "shipping")
    return len(words) == 2 and words[0] in qualifiers and words[1] in things


def _is_narrow(each: Field) -> bool:
    """Years, and ids that count up from a round number, lie close together and far from zero."""
    return bool(each.is_whole and each.least >= 100 and each.most <= 1.1 * each.least)
