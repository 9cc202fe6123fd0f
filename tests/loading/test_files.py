"""Files are known by content: none is lost, and none is counted twice."""

import os
from decimal import Decimal

import pytest

from cubemine import LoadError, ModelError

MODEL = """
dimensions:
  market: {levels: {store: store}}
facts:
  sales:
    source: data/*.csv
    time: day
    dimensions: [market]
    measures: {amount: sum(amount), rows: count(*)}
"""
HEADER = "day,store,amount\n"
JANUARY = HEADER + "2024-01-01,a,1\n2024-01-02,a,2\n"
FEBRUARY = HEADER + "2024-02-01,a,10\n2024-02-02,a,20\n"


@pytest.fixture
def shop(project):
    project.model(MODEL)
    project.write("data/orders.csv", JANUARY)
    project.load()
    return project


def refused(project, match):
    before = project.warehouse.read_bytes()
    with pytest.raises(LoadError, match=match):
        project.load()
    assert project.warehouse.read_bytes() == before


def test_a_rerun_changes_nothing(shop):
    before = shop.warehouse.read_bytes()
    (shop.folder / "data/orders.csv").touch()
    assert shop.load().status == "unchanged"
    assert shop.warehouse.read_bytes() == before


def test_a_copy_counts_once(shop):
    shop.write("data/orders (1).csv", JANUARY)
    shop.write("data/feb.csv", FEBRUARY)
    shop.write("data/feb - Copy.csv", FEBRUARY)
    assert len(shop.load().files.copies) == 2
    assert shop.total("amount") == 33


def test_a_corrected_file_replaces_its_rows_even_with_an_older_time(shop):
    os.utime(shop.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n")), (1e9, 1e9))
    receipt = shop.load()
    assert shop.query("amount", "rows") == [(8, 2)]
    total = receipt.facts["sales"].totals["amount"]
    assert (total.before, total.after, receipt.facts["sales"].removed) == (3, 8, 2)
    assert "+5 from 3" in repr(receipt)


def test_a_stale_copy_does_not_bring_corrected_rows_back(shop):
    shop.write("data/orders (1).csv", JANUARY)
    shop.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    shop.load()
    assert shop.load().status == "unchanged"
    assert shop.total("amount") == 8


def test_a_file_can_go_back_to_an_earlier_version(shop):
    shop.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    shop.load()
    shop.write("data/orders.csv", JANUARY)
    shop.load()
    assert shop.total("amount") == 3


@pytest.mark.parametrize("content", [FEBRUARY, HEADER, "", HEADER + "2024-01-01,a,1\n"])
def test_losing_a_loaded_day_is_refused(shop, content):
    shop.write("data/orders.csv", content)
    refused(shop, "on_change")


@pytest.mark.parametrize(("policy", "total"), [("append", 33), ("replace", 30)])
def test_on_change_settles_an_overwritten_export(shop, policy, total):
    shop.write("data/orders.csv", FEBRUARY)
    shop.model(MODEL + f"    on_change: {policy}\n")
    shop.load()
    assert shop.total("amount") == total


def test_appending_a_growing_export_is_refused(shop):
    shop.model(MODEL + "    on_change: append\n")
    shop.write("data/orders.csv", JANUARY + "2024-01-03,a,3\n")
    refused(shop, "overlaps its earlier version")


def test_an_export_archived_under_another_name_keeps_its_rows(shop):
    shop.write("data/orders-1.csv", JANUARY)
    shop.write("data/orders.csv", FEBRUARY)
    shop.load()
    assert shop.total("amount") == 33
    shop.write("data/orders-2.csv", JANUARY)
    shop.write("data/orders-1.csv", FEBRUARY)
    shop.write("data/orders.csv", HEADER + "2024-03-01,a,100\n")
    shop.load()
    assert shop.total("amount") == 133
    shop.write("data/orders-2.csv", JANUARY.replace(",2\n", ",7\n"))
    shop.load()
    assert shop.total("amount") == 138


def test_a_renamed_file_can_still_be_corrected(shop):
    (shop.folder / "data/orders.csv").rename(shop.folder / "data/january.csv")
    assert shop.load().status == "unchanged"
    shop.write("data/january.csv", JANUARY.replace(",2\n", ",7\n"))
    shop.load()
    assert shop.total("amount") == 8


def test_overlapping_exports_are_refused(shop):
    shop.write("data/later.csv", HEADER + "2024-01-02,a,2.00\n2024-01-03,a,3\n")
    refused(shop, r"later.csv overlaps data/orders.csv from 2024-01-02 to 2024-01-02.*`key`")
    shop.model(MODEL + "    allow_overlap: true\n")
    shop.load()
    assert shop.total("amount") == 8


@pytest.mark.parametrize(
    ("first", "second"), [("1,2", "1,2"), ("2024-01-05,2024-01-05", "2024-02-05,2024-02-05")]
)
def test_a_row_counter_or_an_export_date_does_not_hide_an_overlap(project, first, second):
    project.model(MODEL)
    for name, days, extras in (("a", (1, 2), first), ("b", (2, 3), second)):
        rows = [
            f"2024-01-0{day},a,{day},{extra}\n" for day, extra in zip(days, extras.split(","), strict=True)
        ]
        project.write(f"data/{name}.csv", "day,store,amount,extra\n" + "".join(rows))
    with pytest.raises(LoadError, match="overlaps"):
        project.load()


def test_two_stores_files_for_the_same_days_both_load(shop):
    shop.write("data/b.csv", JANUARY.replace(",a,", ",b,"))
    shop.load()
    assert shop.query("amount", by="store") == [("a", 3), ("b", 3)]


def test_stores_are_told_apart_by_a_column_that_the_model_leaves_out(project):
    project.model("facts: {sales: {source: data/*.csv, time: day, measures: {amount: sum(amount)}}}")
    project.write("data/a.csv", JANUARY)
    project.write("data/b.csv", JANUARY.replace(",a,", ",b,"))
    project.load()
    assert project.total("amount") == 6


def test_identical_lines_in_one_file_both_count(shop):
    shop.write("data/march.csv", HEADER + "2024-03-01,a,5\n" * 2)
    shop.load()
    assert shop.total("amount", month="2024-03") == 10


def test_rows_outlive_their_file_through_model_changes(shop):
    (shop.folder / "data/orders.csv").unlink()
    assert "rows loaded earlier stay" in repr(shop.load())
    shop.model(MODEL.replace("sum(amount)", "sum(amount * 2)").replace("{store: store}", "{shop: store}"))
    shop.load()
    assert shop.query("amount", by="shop") == [("a", 6)]
    shop.model(MODEL.replace("  sales:", "  orders:").replace("market", "place"))
    shop.load()
    assert shop.query("amount", by="store", cube="orders") == [("a", 3)]


def test_a_file_that_the_model_stops_naming_is_taken_out(shop):
    shop.write("data/feb.csv", FEBRUARY)
    shop.model(MODEL.replace("*.csv", "feb.csv"))
    assert shop.load().files.removed == ["data/orders.csv"]
    assert shop.total("amount") == 30
    shop.model(MODEL)
    shop.load()
    assert shop.total("amount") == 33


def test_a_new_column_is_harmless_and_a_missing_one_is_named(shop):
    shop.write("data/feb.csv", "Amount,note,STORE,day\n5,hello,b,2024-02-01\n")
    shop.load()
    assert shop.query("amount", by="store") == [("a", 3), ("b", 5)]
    shop.write("data/march.csv", "day,amount\n2024-03-01,1\n")
    refused(shop, "march.csv has no column 'store'")


def test_decimals_widen_and_are_never_rounded(shop):
    shop.write("data/feb.csv", HEADER + "2024-02-01,a,0.1\n")
    shop.load()
    shop.write("data/march.csv", HEADER + "2024-03-01,a,123456789012345.0000001\n")
    shop.load()
    assert shop.total("amount") == Decimal("123456789012348.1000001")


def test_a_source_that_changes_while_it_is_read_is_refused(shop):
    path = shop.write("data/feb.csv", FEBRUARY)

    def write_more(doing, rows):
        if rows and path.read_text() == FEBRUARY:
            path.write_text(FEBRUARY + "2024-02-03,a,1\n")

    with pytest.raises(LoadError, match=r"feb\.csv changed while it was being read"):
        shop.load(progress=write_more)
    assert shop.total("amount") == 3


def test_no_matching_file_is_an_error_and_leaves_no_warehouse(project):
    project.model(MODEL)
    with pytest.raises(ModelError, match=r"line 5.*No file matches data/\*\.csv"):
        project.load()
    assert not project.warehouse.exists()


@pytest.mark.parametrize(
    "loads", [[["feb", "feb (1)"]], [["feb", "bak"]], [["feb (1)"], ["feb"]], [["feb"], ["x"]]]
)
def test_the_original_can_be_corrected_whenever_its_copy_came(shop, loads):
    for names in loads:
        for name in names:
            shop.write(f"data/{name}.csv", FEBRUARY)
        shop.load()
    shop.write("data/feb.csv", FEBRUARY.replace("0\n", "00\n"))
    shop.load()
    assert shop.total("amount") == 303


@pytest.mark.parametrize(
    ("name", "seen_as_copy"),
    [("orders (1)", False), ("Copy of orders", False), ("orders_v2", False), ("x", True)],
)
def test_a_corrected_copy_never_counts_beside_its_original(shop, name, seen_as_copy):
    if seen_as_copy:
        shop.write(f"data/{name}.csv", JANUARY)
        assert shop.load().status == "unchanged"
    copy = shop.write(f"data/{name}.csv", HEADER + "2024-01-01,a,100\n2024-01-02,a,200\n")
    refused(shop, "corrected copy of data/orders.csv")
    copy.replace(shop.folder / "data/orders.csv")
    shop.load()
    assert shop.total("amount") == 300


def test_downloads_of_one_name_load_if_they_hold_other_sales(project):
    project.model(MODEL)
    downloads = [
        "2024-01-01,a,1,x,tea\n2024-01-02,a,2,x,jam\n",
        "2024-01-01,b,4,x,tea\n2024-01-02,b,8,x,jam\n",
        "2024-01-01,a,16,y,tea\n2024-01-02,a,32,y,jam\n",
        "2024-01-02,b,64,x,jam\n2024-01-03,b,128,x,tea\n",
        "2024-01-02,b,256,x,ham\n2024-01-03,b,512,x,egg\n",
    ]
    for number, rows in enumerate(downloads):
        project.write(f"data/export ({number}).csv", "day,store,amount,till,product\n" + rows)
    project.load()
    assert project.total("amount") == 1023


def test_reading_a_file_in_another_way_revives_no_copy(shop):
    shop.write("data/orders (1).csv", JANUARY)
    shop.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    shop.load()
    shop.model(MODEL.replace("data/*.csv", "{path: data/*.csv, encoding: utf-8}") + "    on_change: append\n")
    shop.load()
    assert shop.total("amount") == 8


@pytest.mark.parametrize("source", ["dta/*.csv", "[data/orders.csv, data/missing.csv]"])
def test_a_mistyped_source_is_refused(shop, source):
    shop.model(MODEL.replace("data/*.csv", source))
    with pytest.raises(ModelError, match="No file matches"):
        shop.load()


def test_a_removed_file_can_be_forgotten(shop):
    shop.write("data/to-february.csv", JANUARY + FEBRUARY.removeprefix(HEADER))
    refused(shop, "--forget data/orders.csv")
    assert "has been removed" in shop.cli("load", "--forget", "data/orders.csv").err
    (shop.folder / "data/orders.csv").unlink()
    assert shop.cli("load", "--forget", "data/orders.csv").code == 0
    assert shop.total("amount") == 33


@pytest.mark.parametrize("measure", ["sum(amount)", "count(*)"])
def test_a_batch_label_does_not_hide_an_overlap(project, measure):
    project.model(MODEL.replace("sum(amount)", measure))
    for batch, months in (("B1", (1, 2)), ("B2", (2, 3))):
        rows = [f"2024-0{month}-0{day},a,{month}{day},{batch}\n" for month in months for day in (1, 2)]
        project.write(f"data/{batch}.csv", "day,store,amount,batch\n" + "".join(rows))
    with pytest.raises(LoadError, match="overlaps"):
        project.load()


def test_rows_that_only_look_alike_to_a_narrow_model_both_load(project):
    project.model("facts: {sales: {source: '*.csv', time: day, measures: {units: sum(units)}}}")
    for store in "ab":
        rows = [f"2024-01-0{1 + row % 3},{1 + row % 2},{store}{row}\n" for row in range(60)]
        project.write(f"{store}.csv", "day,units,product\n" + "".join(rows))
    project.load()
    assert project.total("units") == 180


def test_a_model_change_cannot_bring_an_overlap_in(shop):
    shop.model(MODEL + "    key: [day, store]\n")
    shop.write("data/later.csv", HEADER + "01/02/2024,a,2\n01/13/2024,a,3\n")
    shop.load()
    assert shop.total("amount") == 6
    shop.model(MODEL)
    refused(shop, "overlaps")


def test_a_day_with_only_a_rejected_row_is_no_loss(shop):
    shop.model(MODEL + "    allow_bad_rows: 1\n    checks: {day: {min: 2020-01-01}}\n")
    shop.write("data/orders.csv", JANUARY + "2004-01-03,a,5\n")
    shop.load()
    shop.write("data/orders.csv", JANUARY + "2024-01-03,a,5\n")
    shop.load()
    assert shop.total("amount") == 8


def test_a_renamed_column_loses_no_history(shop):
    shop.write("data/feb.csv", FEBRUARY.replace("amount", "value"))
    refused(shop, "coalesce")
    shop.model(MODEL.replace("sum(amount)", "sum(value)"))
    refused(shop, "orders.csv has no column 'value', so its rows would drop out of 'amount'")
    shop.model(MODEL + "    columns: {amount: 'coalesce(amount, value)'}\n")
    shop.load()
    assert shop.total("amount") == 33


def test_a_column_in_use_cannot_be_ignored_and_an_ignored_one_can_come_back(shop):
    shop.model(MODEL + "    ignore: [store]\n")
    with pytest.raises(ModelError, match="under `ignore`, but the model uses it"):
        shop.load()
    shop.model(MODEL.replace("    dimensions: [market]\n", "    ignore: [store]\n"))
    shop.load()
    shop.model(MODEL)
    shop.load()
    assert shop.query("amount", by="store") == [("a", 3)]
