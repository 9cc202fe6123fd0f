"""The cell values that Mondrian's own tests assert."""

import csv
from decimal import Decimal

from support import public_data

SUFFIXES = {
    "": "",
    "parallel period: 1 quarter back": ".last_quarter",
    "parallel period: 2 quarters back": ".previous_2",
    "year to date": ".ytd",
    "closing month": ".mtd",
    "mean of store_state totals": " / count(distinct store_state)",
}


def slice_of(text):
    chosen = dict(condition.split("=") for condition in text.split(";"))
    year = chosen.pop("the_year")
    members = {level: member.split("|") for level, member in chosen.items()}
    if "quarter" in members:
        members["quarter"] = [f"{year}-{quarter}" for quarter in members["quarter"]]
    return {"year": year, **members}


def test_all_of_mondrians_values(public):
    check_mondrians_values(public("foodmart").cube)


def check_mondrians_values(cube_named):
    with (public_data() / "foodmart" / "expected.csv").open() as file:
        cases = list(csv.DictReader(file))
    assert len(cases) == 30
    for case in cases:
        cube = cube_named(case["fact_table"].partition("_")[0])
        measure = case["measure"].removesuffix(" %").lower().replace(" ", "_") + SUFFIXES[case["calculation"]]
        [(value,)] = cube.select(measure).dice(**slice_of(case["filter"])).fetch().values
        assert round(Decimal(value), 2) == Decimal(case["expected"]), case


def test_drilling_across_sales_and_inventory(public):
    sales = public("foodmart").cube("sales").slice(store_name="Store 6")
    [(units, shipped)] = sales.select("unit_sales", "units_shipped").fetch().values
    assert (units, shipped) == (21_333, 10_759)
