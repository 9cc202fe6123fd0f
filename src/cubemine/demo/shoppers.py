"""Simulate the demo's customers, visit by visit."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from itertools import accumulate
from random import Random

from cubemine.demo import habits
from cubemine.demo.catalogue import FIRST_DAY, LAST_DAY, STORES, Store
from cubemine.demo.habits import ERRANDS, KINDS

CUSTOMERS = 1500
_FOUNDING_SHARE = 0.4
"""Customers who are there from the first day. More join than lapse, which gives the trend."""
_WALK_INS = 40
"""Shoppers without a loyalty card, whose orders have no customer."""
_DAYS = [FIRST_DAY + timedelta(days) for days in range((LAST_DAY - FIRST_DAY).days + 1)]


@dataclass(frozen=True)
class Customer:
    id: str
    kind: str
    store: Store
    joined: date
    lapsed: date | None


@dataclass(frozen=True)
class Order:
    day: date
    store: Store
    customer: str
    lines: list[tuple[str, int, bool]]
    """The product's name, the units, and whether a coupon was used."""


def simulate(seed: int) -> tuple[list[Customer], list[Order]]:
    """The customers with a loyalty card, and all orders in date order."""
    rng = Random(seed)
    customers = [_customer(rng, number) for number in range(1, CUSTOMERS + 1)]
    walk_ins = [Customer("", _kind(rng), store, store.opened, None) for store in _stores(rng, _WALK_INS)]
    orders = [order for each in customers + walk_ins for order in _Shopper(rng, each).orders()]
    orders += _storm_orders(rng)
    # Shuffled within each day, as tills would number them.
    orders.sort(key=lambda order: (order.day, rng.random()))
    return customers, orders


def _kind(rng: Random) -> str:
    return rng.choices(list(KINDS), [kind.share for kind in KINDS.values()])[0]


def _stores(rng: Random, count: int) -> list[Store]:
    return rng.choices(STORES, [store.size for store in STORES], k=count)


def _customer(rng: Random, number: int) -> Customer:
    kind, (store,) = _kind(rng), _stores(rng, 1)
    # Ids are given out in order of joining.
    lateness = max(0, number / CUSTOMERS - _FOUNDING_SHARE) / (1 - _FOUNDING_SHARE)
    joined = max(_DAYS[int(lateness * (len(_DAYS) - 30))], store.opened)
    lapsed = joined + timedelta(60 + int(365 * rng.expovariate(1 / KINDS[kind].years_loyal)))
    return Customer(f"C{number}", kind, store, joined, lapsed if lapsed <= LAST_DAY else None)


@cache
def _pull(kind: str) -> list[float]:
    """How strongly the days so far have drawn this kind of customer, where an average day adds 1."""
    weekdays = KINDS[kind].weekdays
    return list(accumulate(habits.TRAFFIC[day.month - 1] * weekdays[day.weekday()] for day in _DAYS))


@cache
def _errands(kind: str, month: int) -> tuple[list[habits.Errand], list[float]]:
    weights = KINDS[kind].errands
    in_season = (weight * ERRANDS[name].season[month - 1] for name, weight in weights.items())
    return [ERRANDS[name] for name in weights], list(accumulate(in_season))


@dataclass
class _Shopper:
    rng: Random
    customer: Customer
    owned: set[str] = field(default_factory=set)
    wanted: list[str] = field(default_factory=list)
    """Follow-ups to the last visit's purchases."""

    def orders(self) -> Iterator[Order]:
        rng, customer, kind = self.rng, self.customer, KINDS[self.customer.kind]
        favourites = rng.choices(habits.IMPULSES, k=5)
        for day in self._visits():
            lines = [
                (name, self._units(name), rng.random() < kind.coupon_chance)
                for name in self._basket(day, favourites)
            ]
            if lines:
                yield Order(day, customer.store, customer.id, lines)

    def _visits(self) -> Iterator[date]:
        """A visit falls due each time that enough pull has built up, so busy days get more of them."""
        rng, customer, pull = self.rng, self.customer, _pull(self.customer.kind)
        gap = 365 / KINDS[customer.kind].visits_a_year * rng.uniform(0.8, 1.25)
        due = pull[(customer.joined - FIRST_DAY).days] - 1 + gap * rng.random()
        while due < pull[-1] and (day := _DAYS[bisect(pull, due)]) <= (customer.lapsed or LAST_DAY):
            yield max(day, customer.joined)
            due += gap * rng.uniform(0.4, 1.6)

    def _basket(self, day: date, favourites: list[str]) -> list[str]:
        rng, count = self.rng, KINDS[self.customer.kind].errands_a_visit
        errands, weights = _errands(self.customer.kind, day.month)
        names = list(self.wanted)
        for errand in rng.choices(errands, cum_weights=weights, k=count):
            names += _picked(rng, errand)
        names += rng.choices(favourites, k=int(rng.random() * (count + 0.6)))
        basket = [name for name in dict.fromkeys(names) if name not in self.owned]
        self.owned |= habits.BOUGHT_ONCE.intersection(basket)
        follow_ups = [habits.FOLLOW_UPS[name] for name in basket if name in habits.FOLLOW_UPS]
        self.wanted = [name for name, chance in follow_ups if rng.random() < chance]
        return basket

    def _units(self, name: str) -> int:
        most = 1 if name in habits.BOUGHT_ONCE else KINDS[self.customer.kind].most_units
        return 1 + int(most * self.rng.random() ** 2)


def _picked(rng: Random, errand: habits.Errand) -> list[str]:
    return [name for name, chance in errand.chances.items() if rng.random() < chance]


def _storm_orders(rng: Random) -> list[Order]:
    stores = [store for store in STORES if store.city == habits.STORM_CITY]
    orders = []
    for store in rng.choices(stores, k=habits.STORM_SHOPPERS):
        names = ["Bottled Water", *_picked(rng, ERRANDS["snow"]), *_picked(rng, ERRANDS["staples"])]
        orders.append(Order(habits.STORM_DAY, store, "", [(name, 1, False) for name in names]))
    return orders
