"""Choose a fact's measures. Only what adds up is summed: never ids, unit prices or ratios."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cubemine.sql import listed
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.measures.evidence import Numbers, may_be_code
from cubemine.warehouse.propose.measures.meanings import Meaning
from cubemine.warehouse.propose.tables.fields import Field
from cubemine.warehouse.propose.tables.profile import SQL
from cubemine.warehouse.propose.tables.view import View, unused_name
from cubemine.warehouse.spelling.units import unit_of

_SUMMED = (Meaning.QUANTITY, Meaning.REVENUE, Meaning.COST, Meaning.PROFIT, Meaning.OTHER)


@dataclass(frozen=True)
class Proposed:
    name: str
    sql: str
    remark: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)


class Measures:
    """`main` says whether this fact gets the usual names, which a second fact leaves to the first."""

    def __init__(
        self, view: View, numbers: Numbers, product: Field | None, taken: set[str], main: bool
    ) -> None:
        self._view = view
        self._numbers = numbers
        self._product = product
        self._taken = taken
        self._main = main
        self.found: list[Proposed] = []
        self.used: list[Field] = []
        self.unsummed: dict[Field, str] = {}
        self.warnings: list[str] = []
        self.quantity: Field | None = None

    def _with(self, *meanings: Meaning) -> list[Field]:
        return [each for each in self._numbers.meaning(*meanings) if each not in self.used]

    def choose(self, *, has_time: bool) -> None:
        self._choose_money()
        for each in self._with(*_SUMMED):
            is_doubtful = self._numbers.meanings[each] is Meaning.OTHER and may_be_code(each)
            self._sum("", each, remark="remove it if it is a code" if is_doubtful else "")
        for each in self._with(Meaning.BALANCE):
            if has_time:
                self._sum("", each, remark="a balance: a period shows its last day", over_time="last")
            else:
                self._sum("", each)
        for each in self._with(Meaning.READING):
            self._add(f"average_{vocabulary.snake(each.name)}", f"avg({self._view.sql(each)})", each)
        left = self._with(Meaning.PRICE, Meaning.RATIO, Meaning.RUNNING)
        self.unsummed = self._numbers.unsummed | {each: self._numbers.meanings[each].value for each in left}

    def count(self, name: str, column: Field | None) -> None:
        self._add(name, f"count(distinct {self._view.sql(column)})" if column else "count(*)")

    def _sum(self, name: str, column: Field, remark: str = "", **settings: str) -> str:
        return self._add(name, f"sum({self._view.sql(column)})", column, remark=remark, **settings)

    def _add(self, name: str, sql: str, *columns: Field, remark: str = "", **settings: str) -> str:
        """The measure's name, or nothing if it had to be split by currency."""
        own = vocabulary.snake(columns[0].name) if len(columns) == 1 else ""
        wanted = [name, own] if self._main else [own, name]
        wanted = [*filter(None, wanted), f"{self._view.name}_{own or name}"]
        self.used += columns
        if currency := self._numbers.currency_of(columns):
            for code, condition in self._by_currency(currency).items():
                name = unused_name([f"{each}_{code}" for each in wanted], self._taken)
                split = f"{sql} filter (where {condition})"
                self.found.append(Proposed(name, split, "currencies do not add up", settings))
            return ""
        name = unused_name(wanted, self._taken)
        self.found.append(Proposed(name, sql, remark, settings))
        return name

    def _by_currency(self, currency: Field) -> dict[str, str]:
        """A condition for each currency, however it is written, and one for the rows that name none."""
        column = self._view.sql(currency)
        spellings: dict[str, list[str]] = {}
        for text in currency.common:
            code = vocabulary.snake(unit_of(text.upper())) or f"currency_{len(spellings) + 1}"
            spellings.setdefault(code, []).append(text)
        found = {code: f"{column} in {listed(texts)}" for code, texts in spellings.items()}
        if currency.filled < currency.table.rows:
            found["no_currency"] = f"{column} is null"
        return found

    def _choose_money(self) -> None:
        not_for_sale = (*vocabulary.COSTS, *vocabulary.CHARGES, "purchase", "buy", "profit")
        prices = [each for each in self._with(Meaning.PRICE) if not each.has(*not_for_sale)]
        price = min(prices, key=_price_order, default=None)
        amounts = sorted(self._with(Meaning.REVENUE), key=_revenue_order)
        quantities = self._with(Meaning.QUANTITY)
        if price and not quantities and len(amounts) == 1 and _is_how_many(amounts[0], price):
            quantities, amounts = amounts, []
        amount = amounts[0] if amounts else None
        self.quantity = min(quantities, key=lambda each: each.has("return", "returned", "free"), default=None)
        revenue = self._revenue(amount, price)
        if self.quantity:
            self._sum("units", self.quantity)
        cost = self._cost(amount, price)
        profit = ""
        if stated := self._with(Meaning.PROFIT):
            profit = self._sum("profit", stated[0])
        elif revenue and cost and self._main:
            profit = self._add("profit", f"{revenue} - {cost}")
        if revenue and profit and self._main:
            self._add("margin", f"{profit} / {revenue}", format="percent")

    def _revenue(self, amount: Field | None, price: Field | None) -> str:
        view = self._view
        if amount:
            return self._sum("revenue", amount)
        if price and self.quantity:
            name = self._times_quantity("revenue", price, "no column holds the amount")
            for discount in self._with(Meaning.RATIO)[:1]:
                if discount.has("discount") and discount.most <= 1:
                    kept = f"(1 - coalesce({view.sql(discount)}, 0))"
                    net = f"{view.sql(self.quantity)} * {view.sql(price)} * {kept}"
                    self._add("net_revenue", f"sum({net})", discount, price)
            return name
        if price and self._is_one_sale_a_row(price):
            return self._sum("revenue", price, remark="no quantity: each row is one unit")
        return ""

    def _is_one_sale_a_row(self, price: Field) -> bool:
        table = self._view.table
        if price.table is not table or price.has(*vocabulary.PER_UNIT):
            return False
        has_orders = any(each.is_id and each.has(*vocabulary.ORDERS) for each in table.fields)
        may_be_counts = self._with(Meaning.OTHER, Meaning.BALANCE)
        may_be_counts += filter(may_be_code, self._numbers.unsummed)
        return has_orders and not may_be_counts

    def _cost(self, amount: Field | None, price: Field | None) -> str:
        per_unit = [
            each for each in self._with(Meaning.PRICE) if each.has(*vocabulary.COSTS, "purchase", "buy")
        ]
        for cost in self._with(Meaning.COST)[:1]:
            if not self._is_per_unit(cost, amount, price):
                return self._sum("cost", cost)
            per_unit.insert(0, cost)
        if per_unit and self.quantity:
            return self._times_quantity("cost", per_unit[0], f"{per_unit[0].name} is per unit")
        return ""

    def _is_per_unit(self, cost: Field, amount: Field | None, price: Field | None) -> bool:
        if not self.quantity or cost.has(*vocabulary.WHOLE_LINE):
            return False
        if price:
            unit_price = price.value
        elif amount:
            unit_price = f"{amount.value} / nullif({self.quantity.value}, 0)"
        else:
            return self._product is not None and self._view.dependence(self._product, cost).is_evident()
        growth = self._view.engine.value(
            SQL["growth_with_quantity"].fill(
                amount=cost.value,
                unit_price=unit_price,
                quantity=self.quantity.value,
                table=self._view.sample,
            )
        )
        return amount is None if growth is None or math.isnan(growth) else bool(growth < 0.5)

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


def _is_how_many(amount: Field, price: Field) -> bool:
    """Beside a price, a whole and smaller `amount` is a quantity."""
    return amount.words == ("amount",) and amount.is_whole and amount.most <= max(price.most, 100)


def _price_order(each: Field) -> tuple[bool, bool]:
    """The price that was paid comes before a list price."""
    is_listed = each.has("list", "retail", "standard", *vocabulary.PRICES - {"price"})
    return is_listed, not each.has("unit", "each")


def _revenue_order(each: Field) -> tuple[bool, int, bool, int]:
    is_other = bool(re.search(r"last|prior|previous|return|paid|due", " ".join(each.words)))
    rank = next(
        (at for at, word in enumerate(vocabulary.REVENUES) if each.has(word)), len(vocabulary.REVENUES)
    )
    return is_other, 0 if each.has("net") else 1 + rank, each.has("gross"), len(each.words)
