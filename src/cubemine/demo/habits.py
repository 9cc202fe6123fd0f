"""How the demo's customers behave: the patterns that are planted for the miners to find."""

from dataclasses import dataclass
from datetime import date

Months = tuple[float, ...]
"""A weight for each month, from January."""

ALL_YEAR: Months = (1,) * 12
SUMMER: Months = (0.1, 0.1, 0.2, 0.6, 1.6, 2.4, 2.8, 2.3, 1.2, 0.4, 0.1, 0.1)
WINTER: Months = (2.8, 2.3, 1.2, 0.4, 0.1, 0.1, 0.1, 0.1, 0.2, 0.6, 1.4, 2.6)
SPRING: Months = (0, 0.1, 1.2, 3.4, 4, 2, 0.6, 0.3, 0.3, 0.1, 0, 0)
HOLIDAYS: Months = (0, 0, 0, 0, 0, 0, 0, 0, 0, 0.2, 7, 4.8)
TRAFFIC: Months = (0.82, 0.86, 0.93, 0.96, 1.02, 1.05, 1.08, 1.03, 0.97, 0.99, 1.12, 1.3)


@dataclass(frozen=True)
class Errand:
    """A reason to shop, with the chance that it puts each product in the basket."""

    chances: dict[str, float]
    season: Months = ALL_YEAR


ERRANDS = {
    "staples": Errand({"Milk": 0.7, "Bread": 0.55, "Eggs": 0.5, "Bananas": 0.45, "Cereal": 0.3}),
    "pasta night": Errand({"Spaghetti": 0.9, "Tomato Sauce": 0.85, "Parmesan": 0.5}),
    "dips": Errand({"Tortilla Chips": 0.9, "Salsa": 0.8, "Avocados": 0.4}),
    "pancakes": Errand({"Pancake Mix": 0.9, "Maple Syrup": 0.7, "Bacon": 0.35}),
    "bagels": Errand({"Bagels": 0.95, "Cream Cheese": 0.7}),
    "baking": Errand({"Flour": 0.85, "Sugar": 0.7, "Butter": 0.5, "Chocolate Chips": 0.35}),
    "cookout": Errand({"Ground Beef": 0.85, "Burger Buns": 0.85, "Ketchup": 0.4, "Charcoal": 0.3}, SUMMER),
    "hot day": Errand({"Ice Cream": 0.7, "Lemonade": 0.6, "Sunscreen": 0.25}, SUMMER),
    "a cold": Errand({"Cold Medicine": 0.8, "Tissues": 0.75, "Chicken Soup": 0.5, "Tea": 0.3}, WINTER),
    "feast": Errand({"Turkey": 0.85, "Cranberry Sauce": 0.85, "Butter": 0.3}, HOLIDAYS),
    "laundry": Errand({"Detergent": 0.95, "Fabric Softener": 0.55}),
    "paper": Errand({"Toilet Paper": 0.8, "Paper Towels": 0.65}),
    "dog": Errand({"Dog Food": 0.9, "Dog Treats": 0.55}),
    "cat": Errand({"Cat Food": 0.9, "Cat Litter": 0.6}),
    "lunch": Errand({"Sandwich": 0.85, "Potato Chips": 0.45, "Cola": 0.4}),
    "light lunch": Errand({"Salad Bowl": 0.9, "Apples": 0.2}),
    "hot lunch": Errand({"Clam Chowder": 0.95, "Crackers": 0.4}, WINTER),
    "coffee break": Errand({"Cold Brew": 0.9, "Muffin": 0.55}),
    "planting": Errand({"Seedlings": 0.9, "Potting Soil": 0.75}, SPRING),
    "snow": Errand({"Ice Melt": 0.8, "Snow Shovel": 0.4, "Firewood": 0.35, "Hot Cocoa": 0.3}, WINTER),
    "new grill": Errand({"Grill": 1, "Charcoal": 0.7}, SUMMER),
    "new espresso machine": Errand({"Espresso Machine": 1, "Coffee Beans": 0.6}),
    "new skillet": Errand({"Skillet": 1}),
}

IMPULSES = (
    *("Apples", "Bananas", "Avocados", "Limes", "Tomatoes", "Milk", "Yogurt", "Parmesan", "Chicken", "Bacon"),
    *("Frozen Pizza", "Frozen Peas", "Ice Cream", "Penne", "Rice", "Pesto", "Tomato Sauce", "Oatmeal"),
    *("Cookies", "Crackers", "Potato Chips", "Black Beans", "Coffee Beans", "Tea", "Cola", "Orange Juice"),
    *("Bottled Water", "Dish Soap", "Toothpaste", "Shampoo", "Salsa", "Ketchup", "Tissues", "Sugar"),
)
"""Products picked up whatever the errand. Each customer has a few favourites among them."""

FOLLOW_UPS = {
    "Espresso Machine": ("Milk Frother", 0.7),
    "Milk Frother": ("Descaler", 0.7),
    "Grill": ("Grill Cover", 0.7),
    "Seedlings": ("Plant Food", 0.6),
}
"""After buying a product, what a customer buys on the next visit, and how likely that is."""

BOUGHT_ONCE = frozenset(
    {"Espresso Machine", "Milk Frother", "Grill", "Grill Cover", "Skillet", "Snow Shovel"}
)


@dataclass(frozen=True)
class Kind:
    """A kind of customer."""

    share: float
    visits_a_year: float
    weekdays: tuple[float, ...]
    """A weight for each day, from Monday."""
    errands: dict[str, float]
    errands_a_visit: int
    most_units: int
    """Of one product in one basket."""
    coupon_chance: float
    years_loyal: float
    """The mean time until they lapse."""


_MEALS = {"staples": 6, "pasta night": 3, "dips": 2, "pancakes": 1.5, "bagels": 1.5, "baking": 1.5}
_SEASONAL = {"cookout": 2, "hot day": 1.5, "a cold": 1, "feast": 0.8, "planting": 0.7, "snow": 0.5}
_SUPPLIES = {"laundry": 1.2, "paper": 1.5, "dog": 0.8, "cat": 0.6}
_EQUIPMENT = {"new grill": 0.15, "new espresso machine": 0.15, "new skillet": 0.1}

KINDS = {
    "family": Kind(
        share=0.24,
        visits_a_year=17,
        weekdays=(0.7, 0.6, 0.7, 0.8, 1.2, 1.7, 1.3),
        errands=_MEALS | _SEASONAL | _SUPPLIES | _EQUIPMENT,
        errands_a_visit=2,
        most_units=3,
        coupon_chance=0.08,
        years_loyal=10,
    ),
    "commuter": Kind(
        share=0.24,
        visits_a_year=24,
        weekdays=(1.25, 1.35, 1.35, 1.3, 1.2, 0.3, 0.25),
        errands={"lunch": 5, "light lunch": 3, "hot lunch": 1.5, "coffee break": 4, "bagels": 1},
        errands_a_visit=1,
        most_units=1,
        coupon_chance=0.02,
        years_loyal=6,
    ),
    "bargain hunter": Kind(
        share=0.28,
        visits_a_year=9,
        weekdays=(0.8, 0.9, 1.5, 1.1, 0.9, 1, 0.8),
        errands=_MEALS | _SEASONAL | _SUPPLIES,
        errands_a_visit=1,
        most_units=3,
        coupon_chance=0.85,
        years_loyal=4,
    ),
    "bulk buyer": Kind(
        share=0.24,
        visits_a_year=4,
        weekdays=(0.5, 0.5, 0.5, 0.6, 1, 2.2, 1.7),
        errands=_MEALS | _SEASONAL | {name: 3 * weight for name, weight in (_SUPPLIES | _EQUIPMENT).items()},
        errands_a_visit=3,
        most_units=6,
        coupon_chance=0.08,
        years_loyal=8,
    ),
}

COUPON = 0.25
PRICE_RISE = 0.03
"""Each January."""

DEAR_SHELF, DEAR_FROM, DEAR_BY = "Meat", 2025, 1.4
"""A rise in the chain's costs that its prices do not follow, for `why profit` to find."""

STORM_DAY, STORM_CITY, STORM_SHOPPERS = date(2024, 2, 12), "Boston", 60
"""A day of panic buying, for `outliers` to find."""
