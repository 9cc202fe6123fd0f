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
FIRST_FILES = {"data/orders.csv": JANUARY}


def refused(project, match):
    before = project.warehouse.read_bytes()
    with pytest.raises(LoadError, match=match):
        project.load()
    assert project.warehouse.read_bytes() == before


def test_a_rerun_changes_nothing(loaded):
    before = loaded.warehouse.read_bytes()
    (loaded.folder / "data/orders.csv").touch()
    assert loaded.load().status == "unchanged"
    assert loaded.warehouse.read_bytes() == before


def test_a_copy_counts_once(loaded):
    loaded.write("data/orders (1).csv", JANUARY)
    loaded.write("data/feb.csv", FEBRUARY)
    loaded.write("data/feb - Copy.csv", FEBRUARY)
    assert len(loaded.load().files.copies) == 2
    assert loaded.total("amount") == 33


def test_a_corrected_file_replaces_its_rows_even_with_an_older_time(loaded):
    os.utime(loaded.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n")), (1e9, 1e9))
    receipt = loaded.load()
    assert loaded.query("amount", "rows") == [(8, 2)]
    total = receipt.facts["sales"].totals["amount"]
    assert (total.before, total.after, receipt.facts["sales"].removed) == (3, 8, 2)
    assert "+5 from 3" in repr(receipt)


def test_a_stale_copy_does_not_bring_corrected_rows_back(loaded):
    loaded.write("data/orders (1).csv", JANUARY)
    loaded.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    loaded.load()
    assert loaded.load().status == "unchanged"
    assert loaded.total("amount") == 8


def test_a_file_can_go_back_to_an_earlier_version(loaded):
    loaded.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    loaded.load()
    loaded.write("data/orders.csv", JANUARY)
    loaded.load()
    assert loaded.total("amount") == 3


@pytest.mark.parametrize("content", [FEBRUARY, HEADER, "", HEADER + "2024-01-01,a,1\n"])
def test_losing_a_loaded_day_is_refused(loaded, content):
    loaded.write("data/orders.csv", content)
    refused(loaded, "on_change")


@pytest.mark.parametrize(("policy", "total"), [("append", 33), ("replace", 30)])
def test_on_change_settles_an_overwritten_export(loaded, policy, total):
    loaded.write("data/orders.csv", FEBRUARY)
    loaded.model(MODEL + f"    on_change: {policy}\n")
    loaded.load()
    assert loaded.total("amount") == total


def test_appending_a_growing_export_is_refused(loaded):
    loaded.model(MODEL + "    on_change: append\n")
    loaded.write("data/orders.csv", JANUARY + "2024-01-03,a,3\n")
    refused(loaded, "overlaps its earlier version")


def test_an_export_archived_under_another_name_keeps_its_rows(loaded):
    loaded.write("data/orders-1.csv", JANUARY)
    loaded.write("data/orders.csv", FEBRUARY)
    loaded.load()
    assert loaded.total("amount") == 33
    loaded.write("data/orders-2.csv", JANUARY)
    loaded.write("data/orders-1.csv", FEBRUARY)
    loaded.write("data/orders.csv", HEADER + "2024-03-01,a,100\n")
    loaded.load()
    assert loaded.total("amount") == 133
    loaded.write("data/orders-2.csv", JANUARY.replace(",2\n", ",7\n"))
    loaded.load()
    assert loaded.total("amount") == 138


def test_a_renamed_file_can_still_be_corrected(loaded):
    (loaded.folder / "data/orders.csv").rename(loaded.folder / "data/january.csv")
    assert loaded.load().status == "unchanged"
    loaded.write("data/january.csv", JANUARY.replace(",2\n", ",7\n"))
    loaded.load()
    assert loaded.total("amount") == 8


def test_overlapping_exports_are_refused(loaded):
    loaded.write("data/later.csv", HEADER + "2024-01-02,a,2.00\n2024-01-03,a,3\n")
    refused(loaded, r"later.csv overlaps data/orders.csv from 2024-01-02 to 2024-01-02.*`key`")
    loaded.model(MODEL + "    allow_overlap: true\n")
    loaded.load()
    assert loaded.total("amount") == 8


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


def test_two_stores_files_for_the_same_days_both_load(loaded):
    loaded.write("data/b.csv", JANUARY.replace(",a,", ",b,"))
    loaded.load()
    assert loaded.query("amount", by="store") == [("a", 3), ("b", 3)]


def test_stores_are_told_apart_by_a_column_that_the_model_leaves_out(project):
    project.model("facts: {sales: {source: data/*.csv, time: day, measures: {amount: sum(amount)}}}")
    project.write("data/a.csv", JANUARY)
    project.write("data/b.csv", JANUARY.replace(",a,", ",b,"))
    project.load()
    assert project.total("amount") == 6


def test_identical_lines_in_one_file_both_count(loaded):
    loaded.write("data/march.csv", HEADER + "2024-03-01,a,5\n" * 2)
    loaded.load()
    assert loaded.total("amount", month="2024-03") == 10


def test_rows_outlive_their_file_through_model_changes(loaded):
    (loaded.folder / "data/orders.csv").unlink()
    assert "rows loaded earlier stay" in repr(loaded.load())
    loaded.model(MODEL.replace("sum(amount)", "sum(amount * 2)").replace("{store: store}", "{shop: store}"))
    loaded.load()
    assert loaded.query("amount", by="shop") == [("a", 6)]
    loaded.model(MODEL.replace("  sales:", "  orders:").replace("market", "place"))
    loaded.load()
    assert loaded.query("amount", by="store", cube="orders") == [("a", 3)]


def test_a_file_that_the_model_stops_naming_is_taken_out(loaded):
    loaded.write("data/feb.csv", FEBRUARY)
    loaded.model(MODEL.replace("*.csv", "feb.csv"))
    assert loaded.load().files.removed == ["data/orders.csv"]
    assert loaded.total("amount") == 30
    loaded.model(MODEL)
    loaded.load()
    assert loaded.total("amount") == 33


def test_a_new_column_is_harmless_and_a_missing_one_is_named(loaded):
    loaded.write("data/feb.csv", "Amount,note,STORE,day\n5,hello,b,2024-02-01\n")
    loaded.load()
    assert loaded.query("amount", by="store") == [("a", 3), ("b", 5)]
    loaded.write("data/march.csv", "day,amount\n2024-03-01,1\n")
    refused(loaded, "march.csv has no column 'store'")


def test_decimals_widen_and_are_never_rounded(loaded):
    loaded.write("data/feb.csv", HEADER + "2024-02-01,a,0.1\n")
    loaded.load()
    loaded.write("data/march.csv", HEADER + "2024-03-01,a,123456789012345.0000001\n")
    loaded.load()
    assert loaded.total("amount") == Decimal("123456789012348.1000001")


def test_a_source_that_changes_while_it_is_read_is_refused(loaded):
    path = loaded.write("data/feb.csv", FEBRUARY)

    def write_more(doing, rows):
        if rows and path.read_text() == FEBRUARY:
            path.write_text(FEBRUARY + "2024-02-03,a,1\n")

    with pytest.raises(LoadError, match=r"feb\.csv changed while it was being read"):
        loaded.load(progress=write_more)
    assert loaded.total("amount") == 3


def test_no_matching_file_is_an_error_and_leaves_no_warehouse(project):
    project.model(MODEL)
    with pytest.raises(ModelError, match=r"line 5.*No file matches data/\*\.csv"):
        project.load()
    assert not project.warehouse.exists()


@pytest.mark.parametrize(
    "loads", [[["feb", "feb (1)"]], [["feb", "bak"]], [["feb (1)"], ["feb"]], [["feb"], ["x"]]]
)
def test_the_original_can_be_corrected_whenever_its_copy_came(loaded, loads):
    for names in loads:
        for name in names:
            loaded.write(f"data/{name}.csv", FEBRUARY)
        loaded.load()
    loaded.write("data/feb.csv", FEBRUARY.replace("0\n", "00\n"))
    loaded.load()
    assert loaded.total("amount") == 303


@pytest.mark.parametrize(
    ("name", "seen_as_copy"),
    [("orders (1)", False), ("Copy of orders", False), ("orders_v2", False), ("x", True)],
)
def test_a_corrected_copy_never_counts_beside_its_original(loaded, name, seen_as_copy):
    if seen_as_copy:
        loaded.write(f"data/{name}.csv", JANUARY)
        assert loaded.load().status == "unchanged"
    copy = loaded.write(f"data/{name}.csv", HEADER + "2024-01-01,a,100\n2024-01-02,a,200\n")
    refused(loaded, "corrected copy of data/orders.csv")
    copy.replace(loaded.folder / "data/orders.csv")
    loaded.load()
    assert loaded.total("amount") == 300


def test_a_corrected_copy_that_comes_with_its_original_is_not_taken_for_it(project):
    project.model(MODEL)
    project.write("data/orders.csv", JANUARY)
    project.write("data/orders (1).csv", HEADER + "2024-01-01,a,100\n2024-01-02,a,200\n")
    with pytest.raises(LoadError, match=r"To correct data/orders.csv, move data/orders \(1\).csv over it"):
        project.load()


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


def test_reading_a_file_in_another_way_revives_no_copy(loaded):
    loaded.write("data/orders (1).csv", JANUARY)
    loaded.write("data/orders.csv", JANUARY.replace(",2\n", ",7\n"))
    loaded.load()
    loaded.model(
        MODEL.replace("data/*.csv", "{path: data/*.csv, encoding: utf-8}") + "    on_change: append\n"
    )
    loaded.load()
    assert loaded.total("amount") == 8


@pytest.mark.parametrize("source", ["dta/*.csv", "[data/orders.csv, data/missing.csv]"])
def test_a_mistyped_source_is_refused(loaded, source):
    loaded.model(MODEL.replace("data/*.csv", source))
    with pytest.raises(ModelError, match="No file matches"):
        loaded.load()


def test_a_removed_file_can_be_forgotten(loaded):
    loaded.write("data/to-february.csv", JANUARY + FEBRUARY.removeprefix(HEADER))
    refused(loaded, "--forget data/orders.csv")
    assert "has been removed" in loaded.cli("load", "--forget", "data/orders.csv").err
    (loaded.folder / "data/orders.csv").unlink()
    assert loaded.cli("load", "--forget", "data/orders.csv").code == 0
    assert loaded.total("amount") == 33


@pytest.mark.parametrize("name", ["{}/data/orders.csv", "data/ord*.csv", "data/**/*.csv", "**"])
def test_a_forgotten_file_can_come_back_under_another_name(loaded, name):
    (loaded.folder / "data/orders.csv").unlink()
    assert loaded.load(forget=name.format(loaded.folder)).facts["sales"].rows == 0
    loaded.write("data/january.csv", JANUARY)
    loaded.load()
    assert loaded.total("amount") == 3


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


def test_a_model_change_cannot_bring_an_overlap_in(loaded):
    loaded.model(MODEL + "    key: [day, store]\n")
    loaded.write("data/later.csv", HEADER + "01/02/2024,a,2\n01/13/2024,a,3\n")
    loaded.load()
    assert loaded.total("amount") == 6
    loaded.model(MODEL)
    refused(loaded, "overlaps")


def test_a_day_with_only_a_rejected_row_is_no_loss(loaded):
    loaded.model(MODEL + "    allow_bad_rows: 1\n    checks: {day: {min: 2020-01-01}}\n")
    loaded.write("data/orders.csv", JANUARY + "2004-01-03,a,5\n")
    loaded.load()
    loaded.write("data/orders.csv", JANUARY + "2024-01-03,a,5\n")
    loaded.load()
    assert loaded.total("amount") == 8


def test_a_renamed_column_loses_no_history(loaded):
    loaded.write("data/feb.csv", FEBRUARY.replace("amount", "value"))
    refused(loaded, "coalesce")
    loaded.model(MODEL.replace("sum(amount)", "sum(value)"))
    refused(loaded, "orders.csv has no column 'value', so its rows would drop out of 'amount'")
    loaded.model(MODEL + "    columns: {amount: 'coalesce(amount, value)'}\n")
    loaded.load()
    assert loaded.total("amount") == 33


def test_a_column_in_use_cannot_be_ignored_and_an_ignored_one_can_come_back(loaded):
    loaded.model(MODEL + "    ignore: [store]\n")
    with pytest.raises(ModelError, match="under `ignore`, but the model uses it"):
        loaded.load()
    loaded.model(MODEL.replace("    dimensions: [market]\n", "    ignore: [store]\n"))
    loaded.load()
    loaded.model(MODEL)
    loaded.load()
    assert loaded.query("amount", by="store") == [("a", 3)]


def test_a_correction_can_bring_decimals_in_place_of_a_huge_number(project):
    project.model(MODEL)
    for amount in (10**16, 2.125):
        project.write("data/orders.csv", f"{HEADER}2024-01-01,a,{amount}\n")
        project.load()
        assert project.total("amount") == amount
