"""Choose a fact's measures. Only what adds up is summed: never ids, unit prices or ratios."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.fields import Field
from cubemine.warehouse.propose.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.profile import SQL
from cubemine.warehouse.propose.view import View, unused_name

_MOST_UNKNOWN_FACTORS = 7


@dataclass(frozen=True)
class Proposed:
    name: str
    sql: str
    remark: str = ""
    is_balance: bool = False


class Measures:
    """`main` says whether this fact gets the usual names, which a second fact leaves to the first."""

    def __init__(
        self, view: View, own: Sequence[Field], prices: Sequence[Field], taken: set[str], main: bool
    ) -> None:
        self._view = view
        self._taken = taken
        self._main = main
        self.meanings = {each: meaning_of(each) for each in own if each.kind == "number"}
        self.meanings |= dict.fromkeys(prices, Meaning.PRICE)
        self.found: list[Proposed] = []
        self.used: list[Field] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.quantity: Field | None = None
        self._unsummed: dict[Field, str] = {}
        self._product: Field | None = None

    def _with(self, *meanings: Meaning) -> list[Field]:
        return [
            each for each, meaning in self.meanings.items() if meaning in meanings and each not in self.used
        ]

    def choose(
        self, order: Field | None, product: Field | None, owners: Sequence[Field], *, has_time: bool
    ) -> None:
        self._product = product
        self._find_products()
        self._drop_repeated(order, owners)
        self._find_line_price()
        self._choose_money()
        for each in self._with(
            Meaning.QUANTITY, Meaning.REVENUE, Meaning.COST, Meaning.PROFIT, Meaning.OTHER
        ):
            self._add("", f"sum({self._view.sql(each)})", each)
        for each in self._with(Meaning.BALANCE):
            self._add("", f"sum({self._view.sql(each)})", each, is_balance=has_time)
        for each in self._with(Meaning.READING):
            self._add(f"average_{vocabulary.snake(each.name)}", f"avg({self._view.sql(each)})", each)
        self._unsummed |= {
            each: self.meanings[each].value for each in self._with(Meaning.PRICE, Meaning.RATIO)
        }
        own = [
            f"{each.name} ({why})" for each, why in self._unsummed.items() if each.table is self._view.table
        ]
        self.notes += [f"Not summed: {', '.join(own)}."] if own else []

    def count(self, name: str, column: Field | None) -> None:
        self._add(name, f"count(distinct {self._view.sql(column)})" if column else "count(*)")

    def _add(self, name: str, sql: str, *columns: Field, remark: str = "", is_balance: bool = False) -> str:
        own = vocabulary.snake(columns[0].name) if len(columns) == 1 else ""
        wanted = [name, own] if self._main else [own, name]
        name = unused_name([*wanted, f"{self._view.name}_{own or name}"], self._taken)
        remark = remark or ("a balance: a period shows its last day" if is_balance else "")
        self.found.append(Proposed(name, sql, remark, is_balance))
        self.used += columns
        return name

    def _find_products(self) -> None:
        """Whatever they are called, where one column is a count times another, that other is a price."""
        unknown = self._with(Meaning.OTHER, Meaning.REVENUE, Meaning.QUANTITY, Meaning.PRICE)
        unknown = [each for each in unknown if not each.has(*vocabulary.CHARGES, *vocabulary.COSTS, "weight")]
        is_clear = (
            self._with(Meaning.QUANTITY)
            and len(self._with(Meaning.REVENUE)) == 1
            and not self._with(Meaning.OTHER)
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
        for each in self._with(Meaning.REVENUE, Meaning.COST, Meaning.OTHER):
            is_about_owner = self.meanings[each] is Meaning.OTHER or each.has(*vocabulary.CUSTOMERS)
            keys = [*filter(None, [order]), *(owners if is_about_owner else ())]
            if key := next((key for key in keys if view.dependence(key, each).is_evident(0.995)), None):
                self._unsummed[each] = f"the same on every row of one {key.name}"
            elif order and self._is_named_for_order(each, order):
                self._unsummed[each] = f"the same on every row of one {order.name}"
            elif order and self._is_once_an_order(each, order):
                self._unsummed[each] = f"on only one row of each {order.name}"
            else:
                continue
            del self.meanings[each]

    def _is_named_for_order(self, amount: Field, order: Field) -> bool:
        """In a short export, too few orders have several lines for the data alone to show it."""
        found = self._view.dependence(order, amount)
        if not found.repeats or found.strength < 1 or amount.has("line", "item"):
            return False
        if self.meanings[amount] is not Meaning.REVENUE:
            return amount.has("order", "invoice", "shipping", "freight", "postage", "delivery")
        varying = [
            each
            for each in self._with(Meaning.REVENUE, Meaning.PRICE, Meaning.COST)
            if self._view.dependence(order, each).strength < 1
        ]
        return amount.has("order", "invoice", "total", "subtotal") and bool(varying)

    def _find_line_price(self) -> None:
        """A `price` that rises in step with the quantity of one product is the amount of the whole line."""
        quantities = self._with(Meaning.QUANTITY)
        if not (self._product and quantities) or self._with(Meaning.REVENUE):
            return
        for price in self._with(Meaning.PRICE):
            step = SQL["is_line_price"].fill(
                product=self._product.text,
                price=price.value,
                quantity=quantities[0].value,
                table=self._view.sample,
            )
            if not price.has(*vocabulary.PER_UNIT, *vocabulary.COSTS) and self._view.engine.value(step):
                self.meanings[price] = Meaning.OTHER if price.has(*vocabulary.CHARGES) else Meaning.REVENUE

    def _is_once_an_order(self, amount: Field, order: Field) -> bool:
        """Such a total is right for the order, but would all go to its first product."""
        has_line_amounts = bool(self._with(Meaning.QUANTITY) and self._with(Meaning.PRICE))
        is_sparse = (
            self.meanings[amount] is Meaning.REVENUE and amount.filled == order.distinct < order.filled
        )
        return has_line_amounts and is_sparse

    def _choose_money(self) -> None:
        prices = [
            each for each in self._with(Meaning.PRICE) if not each.has(*vocabulary.COSTS, *vocabulary.CHARGES)
        ]
        prices = [each for each in prices if not each.has("purchase", "buy", "profit")]
        price = min(prices, key=_price_order, default=None)
        amounts = sorted(self._with(Meaning.REVENUE), key=_revenue_order)
        quantities = self._with(Meaning.QUANTITY)
        if price and not quantities and [each.words for each in amounts if each.is_whole] == [("amount",)]:
            # Beside a price, a whole and smaller `amount` is how many.
            quantities = (
                [amounts.pop()] if len(amounts) == 1 and amounts[0].most <= max(price.most, 100) else []
            )
        self.quantity = min(quantities, key=lambda each: each.has("return", "returned", "free"), default=None)
        revenue = self._revenue(amounts[0] if amounts else None, price)
        if self.quantity:
            self._add("units", f"sum({self._view.sql(self.quantity)})", self.quantity)
        cost = self._cost(amounts[0] if amounts else None, price)
        profit = ""
        if stated := self._with(Meaning.PROFIT):
            profit = self._add("profit", f"sum({self._view.sql(stated[0])})", stated[0])
        elif revenue and cost and self._main:
            profit = self._add("profit", f"{revenue} - {cost}")
        if revenue and profit and self._main:
            self._add("margin", f"{profit} / {revenue}")

    def _revenue(self, amount: Field | None, price: Field | None) -> str:
        view = self._view
        if amount:
            return self._add("revenue", f"sum({view.sql(amount)})", amount)
        if price and self.quantity:
            name = self._times_quantity("revenue", price, "no column holds the amount")
            for discount in self._with(Meaning.RATIO)[:1]:
                if discount.has("discount") and discount.most <= 1:
                    kept = f"(1 - coalesce({view.sql(discount)}, 0))"
                    net = f"{view.sql(self.quantity)} * {view.sql(price)} * {kept}"
                    self._add("net_revenue", f"sum({net})", discount, price)
            return name
        if (
            price
            and price.table is view.table
            and not price.has(*vocabulary.PER_UNIT)
            and self._is_one_sale_a_row()
        ):
            return self._add(
                "revenue", f"sum({view.sql(price)})", price, remark="no quantity: each row is one unit"
            )
        return ""

    def _is_one_sale_a_row(self) -> bool:
        is_order = [each for each in self._view.table.fields if each.is_id and each.has(*vocabulary.ORDERS)]
        return bool(is_order) and not self._with(Meaning.OTHER, Meaning.BALANCE)

    def _cost(self, amount: Field | None, price: Field | None) -> str:
        per_unit = [
            each for each in self._with(Meaning.PRICE) if each.has(*vocabulary.COSTS, "purchase", "buy")
        ]
        for cost in self._with(Meaning.COST)[:1]:
            if not self._is_per_unit(cost, amount, price):
                return self._add("cost", f"sum({self._view.sql(cost)})", cost)
            per_unit.insert(0, cost)
        if per_unit and self.quantity:
            return self._times_quantity("cost", per_unit[0], f"{per_unit[0].name} is per unit")
        return ""

    def _is_per_unit(self, cost: Field, amount: Field | None, price: Field | None) -> bool:
        if not self.quantity or cost.has(*vocabulary.WHOLE_LINE):
            return False
        if not (amount or price):
            return self._product is not None and self._view.dependence(self._product, cost).is_evident()
        unit_price = price.value if price else f"{amount and amount.value} / nullif({self.quantity.value}, 0)"
        growth = self._view.engine.value(
            SQL["growth_with_quantity"].fill(
                amount=cost.value,
                unit_price=unit_price,
                quantity=self.quantity.value,
                table=self._view.sample,
            )
        )
        return bool(growth < 0.5) if growth is not None and growth == growth else amount is None

    def _times_quantity(self, name: str, factor: Field, remark: str) -> str:
        view, quantity = self._view, self.quantity
        assert quantity
        if gaps := view.engine.value(
            SQL["gaps"].fill(left=quantity.value, right=factor.value, table=view.sample)
        ):
            self.warnings.append(
                f"{view.table.shown} has {gaps:,} rows with only one of {quantity.name} and "
                f"{factor.name}, which a load refuses. "
                "Fill them in, write coalesce(..., 0) in the measure, or set `allow_bad_rows`."
            )
        return self._add(
            name, f"sum({view.sql(quantity)} * {view.sql(factor)})", quantity, factor, remark=remark
        )


def _price_order(each: Field) -> tuple[bool, bool]:
    """The price that was paid comes before a list price."""
    return each.has("list", "retail", "standard", *vocabulary.PRICES - {"price"}), not each.has(
        "unit", "each"
    )


def _revenue_order(each: Field) -> tuple[bool, int, bool, int]:
    is_other = bool(re.search(r"last|prior|previous|ytd|return|paid|due", " ".join(each.words)))
    rank = next(
        (at for at, word in enumerate(vocabulary.REVENUES) if each.has(word)), len(vocabulary.REVENUES)
    )
    return is_other, 0 if each.has("net") else 1 + rank, each.has("gross"), len(each.words)
