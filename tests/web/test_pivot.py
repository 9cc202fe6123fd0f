"""The pivot that opens in place, against pandas and against plain queries of the whole slice."""

import io
import random

import openpyxl
import pandas as pd
import pytest
from web_support import FORMULA, MARKUP, where

ORACLES = {
    "revenue": lambda rows: rows["amount"].sum(),
    "orders": lambda rows: rows["ticket"].nunique(),
    "margin": lambda rows: 1 - rows["cost"].sum() / rows["amount"].sum(),
}
LAYOUTS = [
    (["region"], ["year"]),
    (["city", "category"], []),
    (["year", "product"], ["region"]),
    (["customer"], ["category", "quarter"]),
    ([], ["state"]),
    (["month", "year"], []),
    (["city"], ["region"]),
]


def pivot(api, rows=(), columns=(), measures=("revenue",), **more):
    axes = [axis if isinstance(axis, dict) else {"levels": axis} for axis in (rows, columns)]
    reply = api.post("/api/pivot", json={"measures": measures, "rows": axes[0], "columns": axes[1], **more})
    assert reply.status_code == 200, reply.text
    return reply.json()


def opened_at_random(api, rows, columns, measures, **more):
    rng = random.Random(repr((rows, columns)))
    axes = {
        "rows": {"levels": rows, "open": [], "page": 4},
        "columns": {"levels": columns, "open": [], "page": 3},
    }
    for _ in range(2):
        grid = pivot(api, measures=measures, **axes, **more)
        for side, axis in axes.items():
            closed = [each["path"] for each in grid[side] if each["can_open"] and not each["listed"]]
            axis["open"] += rng.sample(closed, min(2, len(closed)))
    return pivot(api, measures=measures, **axes, **more)


def cells(grid):
    width = len(grid["measures"])
    for row, values in zip(grid["rows"], grid["values"], strict=True):
        for place, column in enumerate(grid["columns"]):
            yield row, column, values[place * width : (place + 1) * width]


def under(sales, heading):
    keys = ["store" if level == "city" else level for level in heading["levels"]]
    kept = (sales[keys].to_numpy() == heading["path"]).all(axis=1)
    return sales[kept]


def figures(rows):
    return [pytest.approx(oracle(rows)) if len(rows) else None for oracle in ORACLES.values()]


def names(grid, depth=1):
    return [row["names"][-1] for row in grid["rows"] if row["depth"] == depth]


@pytest.mark.parametrize(("rows", "columns"), LAYOUTS)
def test_every_cell_and_subtotal_matches_pandas(api, shop, rows, columns):
    grid = opened_at_random(api, rows, columns, list(ORACLES))
    for row, column, values in cells(grid):
        assert values == figures(under(under(shop.sales, row), column)), (row, column)


@pytest.mark.parametrize("measure", ["revenue.share", "revenue.ytd.yoy", "closing"])
def test_opening_one_heading_changes_no_figure(api, shop, measure):
    """Only the open heading's facts are read, yet a share is still of the whole."""
    rows = {"levels": ["region"], "open": [["East"], ["East", "Massachusetts"]]}
    grid = pivot(api, rows, {"levels": ["year"], "open": [["2024"]]}, [measure])
    whole = {
        row[:-1]: row[-1]
        for levels in (["state", "year"], ["city", "year", "quarter"])
        for row in shop.query(measure, by=levels)
    }
    found = {(*row["names"], *column["names"]): value for row, column, (value,) in cells(grid) if value}
    assert len(found.keys() & whole.keys()) > 1
    assert all(found[key] == pytest.approx(float(whole[key])) for key in found.keys() & whole.keys())


@pytest.mark.parametrize("measure", ["orders.share_of_parent", "units.rank", "units.rank_in_parent"])
def test_rows_are_compared_as_in_a_query_of_their_column_alone(api, shop, measure):
    grid = pivot(api, {"levels": ["region"], "open": [["East"]]}, ["year"], [measure])
    for row, column, (value,) in cells(grid):
        if row["depth"]:
            members = dict(zip(column["levels"], column["path"], strict=True))
            alone = {each[:-1]: each[-1] for each in shop.query(measure, by=row["levels"], **members)}
            assert value == alone.get(tuple(row["names"]))
        else:
            assert value == (None if "rank" in measure else 1)


def test_a_row_without_a_closing_balance_is_still_listed(api, shop):
    assert sorted(names(pivot(api, ["product"], ["year"], ["closing"]))) == sorted(set(shop.sales["product"]))


def test_large_levels_are_paged_under_each_heading_largest_first(api, shop):
    rows = {"levels": ["region", "customer"], "open": [["East"], ["Zone9"]], "page": 5}
    grid = pivot(api, rows | {"longer": [{"path": ["Zone9"], "count": 8}]})
    totals = shop.sales.groupby(["region", "customer"])["amount"].sum()
    largest = [
        totals[region].sort_values(ascending=False, kind="stable")[:count]
        for region, count in (("East", 5), ("Zone9", 8))
    ]
    assert names(grid, 2) == [*largest[0].index, *largest[1].index]
    assert [row["has_more"] for row in grid["rows"] if row["depth"] < 2] == [False, True, True]


def test_a_chart_of_one_page_says_so(api):
    title = pivot(api, {"levels": ["customer"], "page": 5})["chart"]["title"]
    assert "that the table lists" in title["subtitle"]


def test_rows_sort_by_name_or_by_any_column(api, shop):
    assert names(pivot(api, ["year"])) == ["2022", "2023", "2024"]
    assert (
        names(pivot(api, ["product"], sort={"descending": True})) == sorted(set(shop.sales["product"]))[::-1]
    )
    sort = {"measure": "units", "descending": True, "column": ["2023"]}
    grid = pivot(api, {"levels": ["customer"], "page": 6}, ["year"], ["revenue", "units"], sort=sort)
    units = shop.sales.query("year == '2023'").groupby("customer")["quantity"].sum()
    assert names(grid) == list(units.sort_values(ascending=False, kind="stable").index[:6])


@pytest.mark.parametrize("sort", [None, {"measure": "orders", "descending": False, "column": ["2023"]}])
def test_the_rest_is_totalled_under_each_heading_and_in_each_column(api, shop, sort):
    rows = {"levels": ["region", "customer"], "open": [["East"], ["Zone9"]]}
    grid = pivot(api, rows, {"levels": ["year"], "open": [["2023"]]}, list(ORACLES), top=3, sort=sort)
    assert names(grid, 2)[3::4] == ["Other", "Other"]
    kept = [row["path"][1] for row in grid["rows"] if row["depth"] == 2 and not row["is_other"]]
    rest = shop.sales[~shop.sales["customer"].isin(kept)]
    for row, column, values in cells(grid):
        facts = rest[rest["region"] == row["path"][0]] if row["is_other"] else under(shop.sales, row)
        assert values == figures(under(facts, column))


@pytest.mark.parametrize(
    ("down", "across"), [("category", "product"), ("city", "region"), ("year", "quarter")]
)
def test_the_rest_is_split_by_columns_of_its_own_hierarchy(api, shop, down, across):
    grid = pivot(api, [down], [across], list(ORACLES), top=1, sort={"measure": "revenue", "descending": True})
    _, kept, other = grid["rows"]
    rest = shop.sales[shop.sales[kept["levels"][-1].replace("city", "store")] != kept["path"][-1]]
    for row, column, values in cells(grid):
        assert values == figures(under(rest if row == other else under(shop.sales, row), column))


def test_every_heading_can_be_used_as_a_filter(api):
    for levels in (["product"], ["city"]):
        for row, _, values in cells(pivot(api, levels)):
            members = dict(zip(row["levels"], row["path"], strict=True))
            assert pivot(api, where=where(**members))["values"] == [values]


def test_a_heading_that_has_gone_is_ignored(api):
    assert pivot(api, {"levels": ["region"], "open": [["Atlantis"]]}) == pivot(api, ["region"])


def test_the_sql_shown_gives_the_figures_shown(api, shop):
    asked = {"measures": ["revenue"], "rows": {"levels": ["region"]}, "where": where(year="2024")}
    with shop.cube().open() as bound:
        total, regions = map(bound.engine.rows, api.post("/api/sql", json=asked).json()["sql"].split(";\n\n"))
    assert [[total[0][0]], *([row[1]] for row in regions)] == api.post("/api/pivot", json=asked).json()[
        "values"
    ]


def test_downloads_hold_every_member_as_text(api, shop):
    asked = {
        "measures": ["revenue"],
        "rows": {"levels": ["product"], "page": 2},
        "columns": {"levels": ["year"]},
    }
    sheet = openpyxl.load_workbook(io.BytesIO(api.post("/api/pivot?format=xlsx", json=asked).content)).active
    totals = {row[1]: row[-1] for row in sheet.values}
    assert totals[None] == shop.sales["amount"].sum()
    assert shop.sales.groupby("product")["amount"].sum().to_dict().items() <= totals.items()
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}

    reply = api.post("/api/pivot?format=csv", json=asked)
    assert reply.headers["content-disposition"] == 'attachment; filename="pivot.csv"'
    written = pd.read_csv(io.BytesIO(reply.content)).set_index("product")["Total"]
    assert (written[f"'{FORMULA}"], written[MARKUP]) == (totals[FORMULA], totals[MARKUP])
    assert (
        "'="
        in api.post(
            "/api/pivot?format=csv", json=asked | {"columns": {"levels": ["category"]}, "rows": {}}
        ).text
    )
