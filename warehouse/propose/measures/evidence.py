"""What a fact's numbers mean, once its rows have corrected what their names suggest."""

import itertools
from collections.abc import Sequence
from functools import cached_property

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.measures.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.tables.fields import Field
from cubemine.warehouse.propose.tables.profile import SQL
from cubemine.warehouse.propose.tables.view import View
from cubemine.warehouse.spelling.units import names_a_currency

_MOST_UNKNOWN_FACTORS = 7
_TOO_FEW_ROWS = 20
_FEW_CODES = 20


class Numbers:
    def __init__(self, view: View, own: Sequence[Field], prices: Sequence[Field]) -> None:
        self._view = view
        self.meanings = {each: meaning_of(each) for each in own if each.kind == "number"}
        self.meanings |= dict.fromkeys(prices, Meaning.PRICE)
        self.unsummed: dict[Field, str] = {}
        """Those that turned out not to add up, and why."""

    def meaning(self, *meanings: Meaning) -> list[Field]:
        return [each for each, meaning in self.meanings.items() if meaning in meanings]

    def examine(self, order: Field | None, product: Field | None, owners: Sequence[Field]) -> None:
        """`owners` are the columns, such as the customer's, that a number may be about."""
        self._find_factors()
        self._drop_repeated(order, owners)
        self._find_line_price(product)
        self._drop_codes()

    def currency_of(self, columns: Sequence[Field]) -> Field | None:
        """The column that puts these amounts in several currencies, unless their headers name one."""
        money = (Meaning.REVENUE, Meaning.COST, Meaning.PROFIT, Meaning.PRICE)
        named = (*vocabulary.CHARGES, *vocabulary.AMOUNT_ENDINGS - {"sold", "volume", "demand"})
        amounts = [each for each in columns if self.meanings[each] in money or each.has(*named)]
        are_converted = (names_a_currency(each.name) or each.has("base", "reporting") for each in amounts)
        return self._currency if amounts and not any(are_converted) else None

    @cached_property
    def _currency(self) -> Field | None:
        named = (each for each in self._view.fields if each.subject[-1:] == ("currency",))
        return next((each for each in named if each.kind == "text" and each.distinct > 1), None)

    def _drop(self, each: Field, reason: str) -> None:
        self.unsummed[each] = reason
        del self.meanings[each]

    def _find_factors(self) -> None:
        """Whatever they are called, where one column is a count times another, that other is a price."""
        unknown = self.meaning(Meaning.OTHER, Meaning.REVENUE, Meaning.QUANTITY, Meaning.PRICE)
        unknown = [each for each in unknown if not each.has(*vocabulary.CHARGES, *vocabulary.COSTS, "weight")]
        is_clear = (
            self.meaning(Meaning.QUANTITY)
            and len(self.meaning(Meaning.REVENUE)) == 1
            and not self.meaning(Meaning.OTHER)
        )
        if is_clear or len(unknown) > _MOST_UNKNOWN_FACTORS:
            return
        unknown.sort(key=lambda each: (self.meanings[each] is not Meaning.QUANTITY, each.most))
        for count, price, whole in itertools.permutations(unknown, 3):
            counts = self.meanings[count] is Meaning.QUANTITY or (
                count.is_whole and self.meanings[count] is not Meaning.PRICE
            )
            step = SQL["is_product"].fill(
                left=count.value, right=price.value, whole=whole.value, table=self._view.sample
            )
            if counts and self.meanings[price] is not Meaning.QUANTITY and self._view.engine.value(step):
                self.meanings |= {count: Meaning.QUANTITY, price: Meaning.PRICE, whole: Meaning.REVENUE}
                return

    def _drop_repeated(self, order: Field | None, owners: Sequence[Field]) -> None:
        """An order's total, or a product's weight, stands on each of its lines and would count many times."""
        view = self._view
        if order and not any(view.dependence(order, each).strength < 0.8 for each in view.table.fields):
            # Its rows are whole orders, and any that share a number are copies.
            order = None
        for each in self.meaning(Meaning.REVENUE, Meaning.COST, Meaning.OTHER):
            is_about_owner = self.meanings[each] is Meaning.OTHER or each.has(*vocabulary.CUSTOMERS)
            # A subscriber pays the same each time, and each payment counts.
            is_about_owner = is_about_owner and not each.ends_with(*vocabulary.PAYMENTS)
            keys = [*filter(None, [order]), *(owners if is_about_owner else ())]
            if key := next((key for key in keys if view.dependence(key, each).is_evident(0.995)), None):
                self._drop(each, f"the same on every row of one {key.name}")
            elif order and self._is_named_for_order(each, order):
                self._drop(each, f"the same on every row of one {order.name}")
            elif order and self._is_once_an_order(each, order):
                self._drop(each, f"on only one row of each {order.name}")

    def _is_named_for_order(self, amount: Field, order: Field) -> bool:
        """In a short export, too few orders have several lines for the data alone to show it."""
        found = self._view.dependence(order, amount)
        if not found.repeats or found.strength < 1 or amount.has("line", "item"):
            return False
        if self.meanings[amount] is not Meaning.REVENUE:
            return amount.has("order", "invoice", "shipping", "freight", "postage", "delivery")
        varying = [
            each
            for each in self.meaning(Meaning.REVENUE, Meaning.PRICE, Meaning.COST)
            if self._view.dependence(order, each).strength < 1
        ]
        return amount.has("order", "invoice", "total", "subtotal") and bool(varying)

    def _find_line_price(self, product: Field | None) -> None:
        """A `price` that rises in step with the quantity of one product is the amount of the whole line."""
        quantities = self.meaning(Meaning.QUANTITY)
        if not (product and quantities) or self.meaning(Meaning.REVENUE):
            return
        for price in self.meaning(Meaning.PRICE):
            step = SQL["is_line_price"].fill(
                product=product.text,
                price=price.value,
                quantity=quantities[0].value,
                table=self._view.sample,
            )
            if not price.has(*vocabulary.PER_UNIT, *vocabulary.COSTS) and self._view.engine.value(step):
                self.meanings[price] = Meaning.OTHER if price.has(*vocabulary.CHARGES) else Meaning.REVENUE

    def _is_once_an_order(self, amount: Field, order: Field) -> bool:
        """Such a total is right for the order, but would all go to its first product."""
        has_line_amounts = bool(self.meaning(Meaning.QUANTITY) and self.meaning(Meaning.PRICE))
        is_sparse = (
            self.meanings[amount] is Meaning.REVENUE and amount.filled == order.distinct < order.filled
        )
        return has_line_amounts and is_sparse

    def _drop_codes(self) -> None:
        """Beside real amounts, a whole number under an unknown name is summed only if it behaves like one."""
        amounts = self.meaning(Meaning.REVENUE, Meaning.QUANTITY, Meaning.PRICE, Meaning.OTHER)
        unknown = [each for each in self.meaning(Meaning.OTHER) if may_be_code(each)]
        for each in unknown if len(unknown) < len(amounts) else ():
            if self._looks_like_code(each):
                self._drop(each, "it may be a code")

    def _looks_like_code(self, number: Field) -> bool:
        rows = number.table.rows
        is_scattered = 3 * number.distinct < number.most - number.least and 5 * number.distinct <= rows
        if rows < _TOO_FEW_ROWS or (is_scattered and number.distinct <= _FEW_CODES):
            return True
        names = (each for each in number.table.fields if each.kind == "text")
        finer = (name for name in names if name.distinct >= number.distinct)
        return any(self._view.dependence(name, number).is_evident() for name in finer)


def may_be_code(each: Field) -> bool:
    is_named = each.has(*vocabulary.OTHER_AMOUNTS, *vocabulary.REVENUES, "plan", "forecast", "of")
    is_named = is_named or each.ends_with(*vocabulary.AMOUNT_ENDINGS)
    return each.is_whole and each.least >= 0 and each.name[0].isalpha() and not (is_named or each.is_plural)
