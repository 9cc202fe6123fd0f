import duckdb
import pytest

import cubemine
from cubemine import LoadError, ModelError

MODEL = """
dimensions:
  market:
    source: stores*.csv
    key: id
    levels: {region: region, store: name}
facts:
  sales:
    source: sales*.csv
    time: day
    dimensions: {market: store}
    measures: {amount: sum(amount)}
"""
HISTORY = MODEL.replace("    key: id\n", "    key: id\n    history: changed\n")
STORES = "id,region,name,changed\n"
SALES = "day,store,amount\n2023-12-01,1,1\n2024-01-15,1,10\n2024-02-15,1,100\n2024-03-15,1,1000\n"


def versions(project):
    query = "SELECT region, is__current FROM dim_market ORDER BY valid__from"
    with duckdb.connect(project.warehouse, read_only=True) as connection:
        return connection.execute(query).fetchall()


def test_a_late_member_is_counted_under_a_placeholder_and_then_filled_in(project):
    project.model(MODEL)
    project.write("stores.csv", STORES + "1,East,One,\n")
    project.write("sales.csv", "day,store,amount\n2024-01-01,1.0,1\n2024-01-01,2,10\n2024-01-01,,100\n")
    assert "lacks 1 of the keys" in repr(project.load())
    assert project.query("amount", by="store") == [("", "", 100), ("", "2", 10), ("East", "One", 1)]
    project.write("stores.csv", STORES + "1,East,One,\n2,West,Two,\n")
    project.load()
    assert project.query("amount", by="store") == [("", "", 100), ("East", "One", 1), ("West", "Two", 10)]


def test_without_history_a_change_overwrites_and_a_dropped_member_stays(project):
    project.model(MODEL)
    project.write("stores.csv", STORES + "1,East,One,\n2,East,Two,\n")
    project.write("sales.csv", "day,store,amount\n2024-01-01,1,1\n2024-01-01,2,10\n")
    for region, name in (("East", "One"), ("West", "Uno"), ("East", "One")):
        project.load()
        project.write("stores.csv", STORES + f"1,{region},{name},\n")
        project.load()
        assert set(project.query("amount", by="store")) == {(region, name, 1), ("East", "Two", 10)}


def test_two_members_of_one_name_stay_two(project):
    project.model(MODEL)
    project.write("stores.csv", STORES + "1,East,Mall,\n2,East,Mall,\n")
    project.write("sales.csv", "day,store,amount\n2024-01-01,1,1\n2024-01-01,2,10\n")
    project.load()
    assert project.query("amount", by="store") == [("East", "Mall", 1), ("East", "Mall", 10)]


def test_two_different_rows_for_one_key_are_refused_but_repeats_are_not(project):
    project.model(MODEL)
    project.write("sales.csv", SALES)
    project.write("stores.csv", STORES + "1,East,One,\n1,West,One,\n")
    with pytest.raises(LoadError, match=r"stores.csv, lines 2 and 3: key id '1'"):
        project.load()
    project.write("stores.csv", STORES + "1,East,One,\n1,East,One,\n")
    project.load()
    assert project.total("amount") == 1111


@pytest.mark.parametrize("late_file", ["stores.csv", "stores2.csv"])
def test_a_version_that_comes_late_takes_its_own_sales(project, late_file):
    project.model(HISTORY)
    project.write("sales.csv", SALES)
    project.write("stores.csv", STORES + "1,A,One,2024-01-01\n1,C,One,2024-03-01\n")
    project.load()
    assert project.query("amount", by="region") == [("A", 111), ("C", 1000)]
    project.write(late_file, STORES + "1,B,One,2024-02-01\n")
    project.load()
    assert project.query("amount", by="region") == [("A", 11), ("B", 100), ("C", 1000)]
    assert project.total("amount", store="One") == 1111
    assert versions(project) == [("A", False), ("B", False), ("C", True)]


def test_every_version_is_kept_through_deletion_restoration_and_an_empty_value(project):
    project.model(HISTORY)
    project.write("sales.csv", SALES)
    for rows in ("1,,One,2024-01-01\n1,A,One,2024-02-01\n", "", "1,A,One,2024-03-01\n"):
        project.write("stores.csv", STORES + rows)
        project.load()
    assert versions(project) == [("", False), ("A", False), ("A", True)]
    assert project.query("amount", by="region") == [("", 11), ("A", 1100)]


def test_one_dimension_and_the_calendar_serve_several_roles(project):
    project.model(
        MODEL.replace(
            "{market: store}",
            "{bill_to: {dimension: market, column: bill}, ship_to: {dimension: market, column: ship},"
            " shipped: {dimension: time, column: shipped}}",
        )
    )
    project.write("stores.csv", STORES + "1,East,One,\n2,West,Two,\n")
    project.write(
        "sales.csv", "day,shipped,bill,ship,amount\n2024-01-31,2024-02-02,1,2,1\n2024-01-31,,2,2,10\n"
    )
    project.load()
    assert project.query("amount", by=["bill_to.region", "ship_to.region"]) == [
        ("East", "West", 1),
        ("West", "West", 10),
    ]
    assert project.query("amount", by=["month", "shipped.month"]) == [
        ("2024-01", "", 10),
        ("2024-01", "2024-02", 1),
    ]


def test_a_key_of_several_columns_keeps_its_parts_apart(project):
    project.model(MODEL.replace("key: id", "key: [id, changed]").replace("market: store", "market: [a, b]"))
    project.write("stores.csv", STORES + "x|,East,One,y\nx,West,Two,|y\n")
    project.write("sales.csv", "day,a,b,amount\n2024-01-01,x|,y,1\n2024-01-01,x,|y,10\n")
    project.load()
    assert project.query("amount", by="region") == [("East", 1), ("West", 10)]


def test_changing_a_dimension_with_a_source_leaves_the_facts_alone(project):
    project.model(MODEL)
    project.write("stores.csv", STORES + "1,East,One,big\n")
    project.write("sales.csv", SALES)
    project.load()
    project.model(MODEL.replace("    key: id\n", "    key: id\n    attributes: {size: changed}\n"))
    assert not project.load().facts["sales"].rebuilt
    assert project.query("amount", by="size") == [("big", 1111)]


FLAT = """
dimensions:
  product:
    levels: {product: {key: code, name: name}}
    attributes: {colour: colour}
facts:
  sales:
    source: "*.csv"
    time: day
    dimensions: [product]
    measures: {amount: sum(amount)}
"""
FLAT_HEADER = "day,code,name,colour,amount\n"


def test_a_member_has_its_latest_name_and_each_fact_its_own_attributes(project):
    project.model(FLAT)
    project.write("b.csv", FLAT_HEADER + "2024-01-02,1,New,red,1\n2024-01-03,1,,blue,10\n")
    project.load()
    project.write("a.csv", FLAT_HEADER + "2024-01-01,1,Old,red,100\n")
    project.load()
    assert project.query("amount", by=["product", "colour"]) == [("New", "blue", 10), ("New", "red", 101)]
    project.write("b.csv", FLAT_HEADER + "2024-01-02,2,,red,1\n2024-01-03,1,,blue,10\n")
    project.load()
    assert project.query("amount", by="product") == [("2", 1), ("Old", 110)]


def test_codes_are_text(project):
    project.model(FLAT)
    codes = ["012", "12", "12E3", "NA"]
    project.write("a.csv", FLAT_HEADER + "".join(f"2024-01-01,{code},,,1\n" for code in codes))
    project.load()
    assert project.query("amount", by="product") == [(code, 1) for code in codes]


JOINED = """
facts:
  sales:
    source: sales*.csv
    join: [{source: prices.csv, match: {item: id}}]
    time: day
    measures: {revenue: sum(units * price)}
"""


def test_what_a_fact_joins_is_frozen_even_through_a_rebuild(project):
    project.model(JOINED)
    for month, price in ((1, 2), (2, 30), (3, 2)):
        project.write("prices.csv", f"id,price\nx,{price}\n")
        project.write(f"sales{month}.csv", f"day,item,units\n2024-0{month}-01,x,1\n")
        project.load()
    expected = [("2024-01", 2), ("2024-02", 30), ("2024-03", 2)]
    assert project.query("revenue", by="month") == expected
    project.model(JOINED.replace("sum(units * price)", "sum(units * prices.price), top: max(price)"))
    assert project.load().facts["sales"].rebuilt
    assert project.query("revenue", by="month") == expected


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ("x,1\nx,2\n", "prices.csv, lines 2 and 3: id 'x' has two different rows"),
        ("y,1\n", "sales.csv, line 2, column 'item': 'x' has no match in prices.csv"),
    ],
)
def test_a_join_must_match_exactly_once(project, prices, message):
    project.model(JOINED)
    project.write("prices.csv", "id,price\n" + prices)
    project.write("sales.csv", "day,item,units\n2024-01-01,x,1\n")
    with pytest.raises(LoadError, match=message):
        project.load()


def test_a_column_in_two_sources_is_ambiguous(project):
    project.model(JOINED)
    project.write("prices.csv", "id,price\nx,1\n")
    project.write("sales.csv", "day,item,units,price\n2024-01-01,x,1,5\n")
    with pytest.raises(ModelError, match=r"ambiguous. Write sales.price or prices.price"):
        project.load()
    project.model(JOINED.replace("* price", "* sales.price"))
    project.load()
    assert project.total("revenue") == 5


def test_a_new_check_does_not_judge_rows_that_were_since_corrected(project):
    project.model(MODEL)
    project.write("sales.csv", SALES)
    for region in ("", "East"):
        project.write("stores.csv", STORES + f"1,{region},One,\n")
        project.load()
    project.model(MODEL.replace("    key: id\n", "    key: id\n    checks: {region: {not_null: true}}\n"))
    project.load()
    assert project.query("amount", by="region") == [("East", 1111)]


def test_a_corrected_date_in_a_members_history_replaces_the_wrong_one(project):
    project.model(HISTORY)
    project.write("sales.csv", SALES)
    for changed in ("2024-02-01", "2024-03-01"):
        project.write("stores.csv", STORES + f"1,A,One,2024-01-01\n1,C,One,{changed}\n")
        project.load()
    assert project.query("amount", by="region") == [("A", 111), ("C", 1000)]


def test_overwritten_versions_do_not_block_a_new_key(project):
    project.model(MODEL)
    project.write("sales.csv", SALES)
    project.write("stores.csv", STORES + "1,East,One,\n2,East,Two,\n")
    project.load()
    project.write("stores.csv", "id,code,region,name\n9,1,West,One\n")
    project.model(MODEL.replace("key: id", "key: code"))
    project.load()
    assert project.query("amount", by="region") == [("West", 1111)]


@pytest.mark.parametrize("key", ["", "    key: day\n"])
def test_an_export_that_grows_keeps_the_prices_of_its_earlier_rows(project, key):
    rows = "day,item,units\n"
    for day, price in ((1, 2), (2, 30), (3, 400)):
        rows += f"2024-01-0{day},x,1\n"
        project.model(JOINED + key)
        project.write("prices.csv", f"id,price\nx,{price}\n")
        project.write("sales.csv", rows)
        project.load()
    assert project.total("revenue") == 432


def test_a_dated_price_list_can_go_back_to_earlier_prices(project):
    project.model(JOINED.replace("source: prices.csv", "source: prices*.csv"))
    for month, price in ((1, 10), (2, 8), (3, 10), (4, 10)):
        project.write(f"prices{month}.csv", f"id,price\nx,{price}\n")
        project.write(f"sales{month}.csv", f"day,item,units\n2024-0{month}-01,x,1\n")
        project.load()
    assert (project.total("revenue"), project.load().status) == (38, "unchanged")


@pytest.mark.parametrize("key", ["", "    key: item\n"])
def test_a_rejected_row_loads_when_its_match_arrives(project, key):
    project.model(JOINED + "    allow_bad_rows: 1\n    aggregates: [[month]]\n" + key)
    project.write("sales.csv", "day,item,units\n2024-01-01,x,1\n2024-01-01,y,1\n")
    for prices, total in (("x,1\n", 1), ("x,5\ny,20\n", 21), ("x,7\ny,70\n", 21)):
        project.write("prices.csv", "id,price\n" + prices)
        project.load()
        assert project.total("revenue") == total
    for total, rejected in ((21, 0), (1, 1)):
        cubemine.undo(project.model_path)
        assert (project.total("revenue"), cubemine.status().facts["sales"].rejected) == (total, rejected)


def test_a_column_added_to_a_joined_source_serves_older_rows_too(project):
    project.model(JOINED)
    project.write("sales.csv", "day,item,units\n2024-01-01,x,2\n")
    project.write("prices.csv", "id,price\nx,10\n")
    project.load()
    project.write("prices.csv", "id,price,cost\nx,99,3\n")
    project.model(JOINED.replace("price)}", "price), cost: sum(units * cost)}"))
    project.load()
    assert project.query("revenue", "cost") == [(20, 6)]


def test_dates_match_however_they_are_spelled(project):
    project.model(JOINED.replace("{item: id}", "{day: on}"))
    project.write("sales.csv", "day,units\n1/15/2024,2\n")
    project.write("prices.csv", "on,price\n2024-01-15,10\n")
    project.load()
    assert project.total("revenue") == 20
