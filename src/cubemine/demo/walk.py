"""Walk through the demo's data: each step shows a command, and what the same call in Python gives."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cubemine
from cubemine import mining
from cubemine.cubes.cube import Cube
from cubemine.cubes.results import Result
from cubemine.demo.catalogue import FIRST_DAY, LAST_DAY, PRODUCTS, STORES
from cubemine.demo.folder import DEFAULT_FOLDER, MODEL, write
from cubemine.sql.errors import CubemineError


@dataclass(frozen=True)
class Stop:
    question: str
    command: str
    answer: Callable[[Cube], Result]


STOPS = (
    Stop(
        "How many units did New England sell last March?",
        'query units revenue --by state --where region="New England" --where month=2025-03',
        lambda sales: (
            sales.slice(region="New England", month="2025-03").select("units", "revenue").by("state")
        ),
    ),
    Stop(
        "Drill down to Boston, store by store.",
        "query units revenue --by store --where city=Boston --where month=2025-03",
        lambda sales: sales.slice(city="Boston", month="2025-03").select("units", "revenue").by("store"),
    ),
    Stop(
        "What sells together in Boston?",
        "rules --level product --where city=Boston --top 6",
        lambda sales: mining.rules(sales.slice(city="Boston"), level="product", top=6),
    ),
    Stop(
        "A basket holds spaghetti. What is it likely to get next?",
        "next --basket Spaghetti --level product --top 3",
        lambda sales: mining.next_items(sales, basket=["Spaghetti"], level="product", top=3),
    ),
    Stop(
        "What kinds of customer were there last year?",
        "cluster customer --on revenue --on orders --on margin --where year=2025",
        lambda sales: mining.cluster(sales.slice(year=2025), "customer", on=["revenue", "orders", "margin"]),
    ),
    Stop(
        "What is likely to happen to Boston unit sales next month, and why?",
        "forecast units --where city=Boston",
        lambda sales: mining.forecast(sales.slice(city="Boston"), "units"),
    ),
)

TO_TRY = {
    "describe": "the levels and measures",
    "query revenue revenue.yoy margin --by year": "growth, and a fall in margin",
    "why profit --from 2024 --to 2025": "what lies behind that fall",
    "next --customer C17 --level product": "what one customer is likely to buy",
    "sequences --level product": "what is bought after what",
    "outliers units --where city=Boston --every day": "a day of panic buying",
}


def run(folder: str | os.PathLike[str] = DEFAULT_FOLDER, *, seed: int = 0) -> Cube:
    """Write the data set, load it and print a walk through it. Returns the cube, to carry on with."""
    root = Path(folder).expanduser()
    edited = write(root, seed=seed)
    print(
        f"{root} holds the sales of a made-up grocery chain, {FIRST_DAY.year} to {LAST_DAY.year}: "
        f"{len(STORES)} stores and {len(PRODUCTS)} products."
    )
    if edited:
        print(f"Kept as you edited them: {', '.join(edited)}.")
    print(f"\n$ {_change_directory(root)}")
    try:
        sales = _walk(root / MODEL)
    except CubemineError as error:
        if not edited:
            raise
        remedy = f"You have edited {', '.join(edited)}. Name another folder to see the demo as it was."
        raise type(error)(f"{error}\n{remedy}") from error
    _suggest(root)
    return sales


def _walk(model: Path) -> Cube:
    _announce(1, f"Load the exports into a star schema, as {MODEL} describes.", "load")
    print(cubemine.load(model))
    sales = cubemine.cube(model, "sales")
    for number, stop in enumerate(STOPS, 2):
        _announce(number, stop.question, stop.command)
        answer = stop.answer(sales)
        print(answer.to_text(), *answer.fetch(0).notes, sep="\n")
    return sales


def _announce(number: int, question: str, command: str) -> None:
    print(f"\n## {number}. {question}\n\n$ cubemine {command}", flush=True)


def _change_directory(root: Path) -> str:
    return f'cd "{root}"' if os.name == "nt" else f"cd {shlex.quote(str(root))}"


def _suggest(root: Path) -> None:
    print(f"\n## What to try next\n\n{_change_directory(root)}")
    width = max(map(len, TO_TRY))
    for command, shows in TO_TRY.items():
        print(f"cubemine {command:<{width}}  # {shows}")
    print("\nFor your own exports, `cubemine init FILES...` proposes a model.")
    print(f"In Python, start from cubemine.cube({str(root / MODEL)!r}).")
