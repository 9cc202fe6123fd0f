"""What the demo's chain sells, and where."""

from dataclasses import dataclass
from datetime import date

FIRST_DAY, LAST_DAY = date(2022, 1, 1), date(2025, 12, 31)


@dataclass(frozen=True)
class Product:
    id: str
    category: str
    subcategory: str
    name: str
    cents: int
    """The shelf price in the first year."""


@dataclass(frozen=True)
class Store:
    id: str
    region: str
    state: str
    city: str
    name: str
    size: int
    """Its draw on customers, relative to the other stores."""
    opened: date = FIRST_DAY


COST_SHARE = {"Fresh": 0.66, "Pantry": 0.62, "Drinks": 0.58, "Household": 0.64, "Home & Garden": 0.57}
"""What the goods cost the chain, as a share of the shelf price."""

_SHELVES = {
    ("Fresh", "Produce"): {"Apples": 449, "Bananas": 189, "Avocados": 499, "Limes": 229, "Tomatoes": 349},
    ("Fresh", "Dairy"): {"Milk": 389, "Eggs": 429, "Butter": 499, "Parmesan": 749, "Yogurt": 459},
    ("Fresh", "Bakery"): {"Bread": 379, "Bagels": 449, "Burger Buns": 349, "Muffin": 279},
    ("Fresh", "Meat"): {"Ground Beef": 799, "Chicken": 949, "Bacon": 699, "Turkey": 2799},
    ("Fresh", "Deli"): {"Sandwich": 749, "Salad Bowl": 849, "Clam Chowder": 649, "Cream Cheese": 349},
    ("Fresh", "Frozen"): {"Ice Cream": 549, "Frozen Pizza": 699, "Frozen Peas": 249},
    ("Pantry", "Pasta & Rice"): {"Spaghetti": 219, "Penne": 219, "Rice": 399},
    ("Pantry", "Sauces"): {"Tomato Sauce": 399, "Pesto": 499, "Ketchup": 349, "Salsa": 399},
    ("Pantry", "Breakfast"): {"Cereal": 479, "Oatmeal": 429, "Pancake Mix": 379, "Maple Syrup": 999},
    ("Pantry", "Baking"): {"Flour": 399, "Sugar": 349, "Chocolate Chips": 379},
    ("Pantry", "Snacks"): {"Potato Chips": 299, "Tortilla Chips": 399, "Cookies": 429, "Crackers": 379},
    ("Pantry", "Cans"): {"Chicken Soup": 279, "Black Beans": 159, "Cranberry Sauce": 249},
    ("Drinks", "Coffee & Tea"): {"Coffee Beans": 1299, "Cold Brew": 399, "Tea": 449, "Hot Cocoa": 429},
    ("Drinks", "Soft Drinks"): {"Cola": 229, "Lemonade": 329, "Orange Juice": 479, "Bottled Water": 549},
    ("Household", "Cleaning"): {"Detergent": 1199, "Fabric Softener": 649, "Dish Soap": 349, "Descaler": 899},
    ("Household", "Paper"): {"Paper Towels": 899, "Toilet Paper": 1099, "Tissues": 279},
    ("Household", "Health"): {"Cold Medicine": 949, "Sunscreen": 1049, "Toothpaste": 399, "Shampoo": 649},
    ("Household", "Pets"): {"Dog Food": 2199, "Dog Treats": 649, "Cat Food": 1499, "Cat Litter": 1199},
    ("Home & Garden", "Kitchen"): {"Espresso Machine": 14900, "Milk Frother": 2499, "Skillet": 3499},
    ("Home & Garden", "Grilling"): {"Grill": 12900, "Grill Cover": 2999, "Charcoal": 1199},
    ("Home & Garden", "Garden"): {"Seedlings": 599, "Potting Soil": 899, "Plant Food": 999},
    ("Home & Garden", "Winter"): {"Snow Shovel": 2499, "Ice Melt": 1099, "Firewood": 899},
}


def _products() -> dict[str, Product]:
    rows = [(*shelf, name, cents) for shelf, prices in _SHELVES.items() for name, cents in prices.items()]
    products = [Product(f"P{number}", *row) for number, row in enumerate(rows, 101)]
    return {product.name: product for product in products}


PRODUCTS = _products()

STORES = (
    Store("S1", "New England", "Massachusetts", "Boston", "Back Bay", 14),
    Store("S2", "New England", "Massachusetts", "Boston", "Dorchester", 11),
    Store("S3", "New England", "Massachusetts", "Boston", "Seaport", 6, opened=date(2023, 4, 1)),
    Store("S4", "New England", "Massachusetts", "Worcester", "Canal District", 6),
    Store("S5", "New England", "Connecticut", "Hartford", "West End", 5),
    Store("S6", "New England", "Maine", "Portland", "Old Port", 4),
    Store("S7", "New England", "Rhode Island", "Providence", "Federal Hill", 5),
    Store("S8", "New England", "Vermont", "Burlington", "Waterfront", 3),
    Store("S9", "Mid-Atlantic", "New York", "New York", "Park Slope", 9),
    Store("S10", "Mid-Atlantic", "New York", "Buffalo", "Elmwood", 4),
    Store("S11", "Mid-Atlantic", "Pennsylvania", "Philadelphia", "Fishtown", 6),
    Store("S12", "Midwest", "Illinois", "Chicago", "Lincoln Park", 8),
    Store("S13", "Midwest", "Ohio", "Columbus", "Short North", 4),
    Store("S14", "West", "Washington", "Seattle", "Ballard", 7),
    Store("S15", "West", "Oregon", "Portland", "Pearl District", 4),
    Store("S16", "West", "California", "Sacramento", "Midtown", 5),
)
