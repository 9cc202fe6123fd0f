"""`init` on exports made up here, whose right totals are worked out beside them."""

import csv
import io
import os
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import duckdb
import openpyxl
import pandas as pd
import pytest
import yaml

import cubemine
from cubemine.warehouse.propose.tables import sampling

PLACES = [("West", "Oregon", "Springfield"), ("West", "Oregon", "Salem"), ("West", "Utah", "Provo")]
PLACES += [("East", "Ohio", "Springfield"), ("East", "Ohio", "Akron"), ("East", "Maine", "Bath")]


def made_up_sales(orders=150):
    rng = random.Random(0)
    rows = []
    for order in range(orders):
        customer = rng.randrange(30)
        region, state, city = rng.choice(PLACES)
        for product in rng.sample(range(24), rng.randint(1, 4)):
            quantity, price = rng.randint(1, 5), 2.25 + 1.5 * product
            rows.append(
                {
                    "order": 5000 + order,
                    "day": date(2023, 1, 1) + timedelta(order * 450 // orders),
                    "customer": f"C{customer}",
                    **{"region": region, "state": state, "city": city, "zip": 10000 + len(city) * 37},
                    **{
                        "category": f"Kind {'ABC'[product // 8]}",
                        "subcategory": f"Shelf {'ABCDEF'[product // 4]}",
                    },
                    "sku": f"P{product}",
                    "name": f"Thing {chr(97 + product)}{' (new)' * (product == 3 and order > 70)}",
                    **{"quantity": quantity, "price": price, "amount": quantity * price, "cost": price / 2.5},
                    "rate": rng.choice([0, 0.1, 0.2]),
                    "freight": 4.5 + order % 7,
                }
            )
    return pd.DataFrame(rows)


SALES = made_up_sales()
REVENUE, UNITS = SALES.amount.sum(), SALES.quantity.sum()


def export(frame=SALES, options=None, **headers):
    return frame[list(headers)].rename(columns=headers).to_csv(index=False, **options or {})


def proposed(project, *inputs, **settings):
    proposal = cubemine.init(*inputs, **settings)
    project.load()
    return yaml.safe_load(proposal.text)


def total(project, measure, **options):
    return pytest.approx(float(project.query(measure, **options)[0][0]))


def levels(model, dimension):
    return list(model["dimensions"][dimension]["levels"])


ENGLISH = {
    **{"order": "Order No", "day": "Order Date", "customer": "Customer", "city": "City", "state": "State"},
    **{"region": "Region", "zip": "ZIP", "sku": "SKU", "name": "Item Name", "subcategory": "Sub Category"},
    **{"category": "Category", "quantity": "Qty", "price": "Unit Price", "rate": "Tax %"},
}
STYLES = [
    str,
    str.upper,
    lambda name: name.upper().replace(" ", ""),
    lambda name: name.lower().replace(" ", "_"),
]


@pytest.mark.parametrize("style", STYLES)
def test_a_flat_export(project, style):
    project.write("a.csv", export(**{column: style(name) for column, name in ENGLISH.items()}))
    model = proposed(project, "a.csv")
    assert levels(model, "product") == ["category", "subcategory", "product"]
    assert levels(model, "market") == ["region", "state", "city"]
    assert list(model["facts"]["sales"]["measures"]) == ["revenue", "units", "orders", "customers"]
    assert model["facts"]["sales"]["basket"] == style("Order No")
    assert total(project, "revenue") == REVENUE
    assert len(project.query("units", by="product")) == 24
    assert len(project.query("units", by="city")) == len(PLACES)


def test_a_german_export_with_a_title_and_a_total(project):
    headers = {
        "order": "Belegnummer",
        "day": "Datum",
        "customer": "Kundennr",
        "city": "Ort",
        "sku": "Artikelnr.",
    }
    headers |= {"name": "Bezeichnung", "category": "Warengruppe", "quantity": "Menge", "price": "Einzelpreis"}
    frame = SALES.assign(day=[f"{day:%d.%m.%y}" for day in SALES.day])
    body = export(frame, {"sep": ";", "decimal": ","}, **headers, amount="Gesamtpreis €")
    project.write("Umsätze.csv", f"Umsätze 2023\n\n{body}Summe;;;;;;;{UNITS};;1,00\n".encode("cp1252"))
    model = proposed(project, "Umsätze.csv")
    assert model["dimensions"]["product"]["levels"]["product"] == {"key": "Artikelnr.", "name": "Bezeichnung"}
    assert (total(project, "revenue"), total(project, "orders")) == (REVENUE, 150)


def test_headers_in_unknown_words(project):
    headers = {"day": "päivä", "state": "lääni", "region": "suunta", "sku": "koodi", "name": "nimike"}
    headers |= {
        "subcategory": "hylly",
        "category": "laji",
        "quantity": "kpl",
        "price": "hinta",
        "amount": "myynti",
    }
    project.write("a.csv", export(**headers))
    model = proposed(project, "a.csv")
    assert [list(each["levels"]) for each in model["dimensions"].values()] == [
        ["suunta", "lääni"],
        ["laji", "hylly", "nimike"],
    ]
    assert next(iter(model["facts"].values()))["measures"] == {"revenue": "sum(myynti)", "units": "sum(kpl)"}


@pytest.mark.parametrize("only_once", [False, True])
def test_an_orders_own_amounts_are_not_summed_over_its_lines(project, only_once):
    totals = SALES.groupby("order").amount.transform("sum") + 5
    frame = SALES.assign(total=totals.mask(SALES.order.duplicated() & only_once))
    project.write("a.csv", export(frame, **ENGLISH, total="Total", freight="Shipping"))
    model = proposed(project, "a.csv")
    assert list(model["facts"]["sales"]["measures"]) == ["revenue", "units", "orders", "customers"]
    assert total(project, "revenue") == REVENUE


def test_copied_rows_do_not_make_an_amount_an_orders_own(project):
    orders = SALES.drop_duplicates("order")
    frame = pd.concat([orders, orders[:20]])
    project.write("a.csv", export(frame, order="Order ID", day="Date", amount="Amount"))
    proposed(project, "a.csv")
    assert total(project, "revenue") == frame.amount.sum()


@pytest.mark.parametrize("per_unit", [True, False])
@pytest.mark.parametrize("money", [{"amount": "Sales"}, {"price": "Price"}])
def test_the_data_tells_a_unit_cost_from_a_lines(project, per_unit, money):
    frame = SALES if per_unit else SALES.assign(cost=SALES.cost * SALES.quantity)
    project.write("a.csv", export(frame, day="Date", sku="Product", quantity="Units", cost="Cost", **money))
    proposed(project, "a.csv")
    assert total(project, "profit") == REVENUE * 0.6


def test_a_balance_is_not_summed_over_time(project):
    project.write("a.csv", "date,store,stock_on_hand\n2024-01-15,A,8\n2024-01-31,A,10\n2024-02-28,A,7\n")
    proposed(project, "a.csv")
    assert total(project, "stock_on_hand") == 7


@pytest.mark.parametrize(
    ("header", "rows", "grain", "period"),
    [
        ("Year,Month", ["2023,12", "2024,01"], "month", "2024-01"),
        ("Year,Month", ["2023,December", "2024,Mar"], "month", "2024-03"),
        ("year,qtr", ["2023,Q4", "2024,Q2"], "quarter", "2024-Q2"),
        ("Year", ["2023", "2024"], "year", "2024"),
        ("Month", ["Dec-23", "Jan-24"], "month", "2024-01"),
        ("Period", ["202312", "202401"], "month", "2024-01"),
        ("Date", ["45291", "45292"], "day", "2024-01-01"),
        ("date_key", ["20231231", "20240101"], "day", "2024-01-01"),
    ],
)
def test_time_in_other_shapes(project, header, rows, grain, period):
    project.write("a.csv", f"{header},Store,Sales\n{rows[0]},A,5\n{rows[1]},B,7\n")
    assert proposed(project, "a.csv")["facts"]["sales"].get("grain", "day") == grain
    assert project.total("revenue", **{grain: period}) == 7


def star():
    """The tables of a small snowflake, whose keys are all called `id`."""
    products = SALES.drop_duplicates("sku").assign(
        id=lambda rows: rows.sku.str[1:],
        category_id=lambda rows: rows.category.map(lambda name: ord(name[-1])),
    )
    return {
        "order_lines": SALES.assign(order_id=SALES.order, product_id=SALES.sku.str[1:])[
            ["order_id", "product_id", "quantity"]
        ],
        "orders": SALES.assign(id=SALES.order, created_at=SALES.day.map(str), total=1.5).drop_duplicates(
            "id"
        )[["id", "created_at", "customer", "total"]],
        "products": products[["id", "name", "category_id", "price"]],
        "categories": products[["category_id", "category"]]
        .drop_duplicates()
        .set_axis(["id", "name"], axis=1),
    }


def as_files(project):
    for name, frame in star().items():
        project.write(f"data/{name}.csv", frame.to_csv(index=False))
    return "data"


def as_workbook(project):
    with pd.ExcelWriter(project.folder / "shop.xlsx") as book:
        for name, frame in star().items():
            frame.to_excel(book, sheet_name=name, index=False)
    return "shop.xlsx"


def as_database(project):
    with sqlite3.connect(project.folder / "shop.db") as connection:
        for name, frame in star().items():
            frame.to_sql(name, connection, index=False)
    connection.close()
    return "sqlite:///shop.db"


@pytest.mark.parametrize("write", [as_files, as_workbook, as_database])
def test_facts_dimensions_and_joins_are_found(project, write):
    model = proposed(project, write(project))
    assert (list(model["facts"]), levels(model, "product")) == (["sales"], ["category", "product"])
    by_category = {name: float(value) for name, value in project.query("revenue", by="category")}
    assert by_category == pytest.approx(SALES.groupby("category").amount.sum().to_dict())
    assert total(project, "orders", year=2023) == SALES[SALES.day < date(2024, 1, 1)].order.nunique()


def test_a_series_of_files_gets_a_glob_that_takes_the_next_one(project):
    months = [rows for _, rows in SALES.groupby(SALES.day.map(lambda day: f"{day:%Y-%m}"))]
    names = [f"in/sales [web] {rows.day.iloc[0]:%Y-%m}.csv" for rows in months]
    for name, rows in list(zip(names, months, strict=True))[:3]:
        project.write(name, export(rows, **ENGLISH))
    proposed(project, *names[:3])
    project.write(names[-1], export(months[-1], **ENGLISH))
    project.load()
    assert total(project, "units") == sum(rows.quantity.sum() for rows in [*months[:3], months[-1]])


def test_returns_with_the_header_of_sales_stay_apart(project):
    project.write("sales.csv", export(**ENGLISH))
    project.write("returns.csv", export(SALES[:9], **ENGLISH))
    assert list(proposed(project, "*.csv")["facts"]) == ["sales", "returns"]
    assert total(project, "units", cube="sales") == UNITS


@pytest.mark.parametrize("extra", [[], ["Notes"], ["Summary"]])
def test_one_sheet_per_month(project, extra):
    book = openpyxl.Workbook()
    book.remove(book.active)
    sheets = {"Jan": SALES[:50], "Feb": SALES[50:120], "March": SALES[120:]}
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in [[f"Sales in {name}"], [], *csv.reader(io.StringIO(export(rows, **ENGLISH)))]:
            sheet.append(row)
    for name in extra:
        book.create_sheet(name).append(["Month", "Sales"])
        book[name].append(["Jan", 5])
    book.save(project.folder / "a.xlsx")
    proposed(project, "a.xlsx")
    assert total(project, "revenue") == REVENUE


def test_a_large_file_is_sampled_from_end_to_end(project, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 64_000)
    frame = made_up_sales(3000)
    project.write("a.csv", export(frame, **ENGLISH))
    proposal = cubemine.init("a.csv")
    day = proposal.to_pandas().set_index("column").loc["Order Date"]
    assert (day.sampled, day.rows < len(frame) / 4, day.most) == (True, True, str(frame.day.max()))
    cubemine.load(proposal)
    assert total(project, "revenue") == frame.amount.sum()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
def test_a_sample_may_end_inside_a_character(project, monkeypatch, encoding):
    project.write("a.csv", ("Date,Sales,Store\r" + f"2024-01-15,5,{'東' * 60}\r" * 100).encode(encoding))
    for size in (8001, 8002):
        monkeypatch.setattr(sampling, "SAMPLE_BYTES", size)
        assert "sum(Sales)" in cubemine.init("a.csv", model=f"{size}.yaml").text


def test_awkward_headers_stay_text(project):
    headers = {"day": "Date: #1", "region": "no", "state": "select", "sku": "a'b\"c", "category": "Year"}
    project.write(
        "it's {a}.csv", export(**headers, quantity="order", amount='Sales, "net" (€)', freight="2024")
    )
    proposed(project, "it's {a}.csv")
    assert total(project, "revenue") == REVENUE


def test_marks_for_missing_numbers_are_mapped_and_shown(project):
    project.write("a.csv", "Date,Region,Sales\n2024-01-01,NA,5\n2024-01-02,EU,N/A\n2024-01-03,NA,7.5\n")
    assert "'N/A' x1" in project.cli("init", "a.csv").out
    project.load()
    assert project.total("revenue", region="NA") == 12.5


def test_ambiguous_dates_are_never_guessed(project):
    project.write("a.csv", "Date,Store,Sales\n01/02/2024,A,5\n03/04/2024,B,7\n")
    assert "`date_format`" in project.cli("init", "a.csv").err
    load = project.cli("load")
    assert (load.code, "`date_format`" in load.err) == (1, True)
    project.model_path.unlink()
    assert project.cli("init", "a.csv", "--date-format", "%d/%m/%Y").err == ""
    project.load()
    assert project.total("revenue", month="2024-04") == 7


def test_a_model_is_never_overwritten(project):
    project.write("a.csv", export(**ENGLISH))
    project.model("mine")
    run = project.cli("init", "a.csv")
    assert (run.code, "never overwrites" in run.err, project.model_path.read_text()) == (1, True, "mine")
    assert project.cli("init", "a.csv", "--model", "other/model.yaml").code == 0
    assert project.cli("load", "--model", "other/model.yaml").code == 0


@pytest.mark.parametrize(
    ("content", "words", "complaint"),
    [
        ("", ["a.csv"], "no rows"),
        ("a,b\n", ["a.csv"], "no rows"),
        ("tea,jam,oil\nnut,pie,rye\ntea,jam\noil\njam,oil,nut,pie\n" * 20, ["a.csv"], "--file"),
        ("Day  Item\nMon  Tea\n", ["a.csv"], "one column"),
        ("", ["b.csv"], "no file b.csv"),
        ("2024-01-01,x,1\n2024-01-02,y,2\n", ["a.csv"], "Add a header"),
        ("a,b\n1,2\n", ["a.csv", "--encoding", "runes"], "no encoding"),
        ("a,b\n1,2\n", ["a.csv", "--encoding", "hex"], "no encoding"),
        ("", ["postgresql://me:secret@localhost/shop"], "holds a password"),
    ],
)
def test_bad_input_writes_nothing(project, content, words, complaint):
    project.write("a.csv", content)
    run = project.cli("init", *words)
    assert (run.code, complaint in run.err, project.model_path.exists()) == (1, True, False)


def test_an_order_total_is_not_summed_in_a_short_export(project):
    rows = "1,2024-01-15,A,2,3.5,12\n1,2024-01-15,B,1,5,12\n2,2024-01-16,A,1,3.5,3.5\n"
    project.write("a.csv", "order_id,date,product,qty,unit_price,order_total\n" + rows)
    proposed(project, "a.csv")
    assert total(project, "revenue") == 15.5


def test_a_price_that_rises_with_the_quantity_is_the_amount(project):
    headers = {"order": "shop-order-id", "day": "date", "sku": "sku", "quantity": "quantity"}
    project.write("a.csv", export(**headers, amount="item-price"))
    proposed(project, "a.csv")
    assert (total(project, "revenue"), total(project, "orders")) == (REVENUE, 150)


@pytest.mark.parametrize("header", ["Sales Rep", "Cost Center", "Pos", "MwSt-Satz", "Taux TVA", "KUNNR"])
def test_codes_and_rates_are_not_summed(project, header):
    project.write("a.csv", export(day="Date", amount="Amount", zip=header))
    assert list(yaml.safe_load(cubemine.init("a.csv").text)["facts"]["sales"]["measures"]) == ["revenue"]


@pytest.mark.parametrize(
    ("rows", "codes", "is_summed"),
    [
        (4, [7, 12, 3, 7], False),
        (300, [10, 20, 40] * 100, False),
        (300, SALES.category.map(lambda name: ord(name[-1]) - 60)[:300], False),
        (300, [1, 2, 3, 5, 2] * 60, True),
    ],
    ids=["short", "scattered", "follows a name", "a count"],
)
def test_a_whole_number_under_an_unknown_name(project, rows, codes, is_summed):
    frame = SALES[:rows].assign(code=list(codes))
    project.write("a.csv", export(frame, day="Date", category="Category", amount="Amount", code="Werk"))
    proposal = cubemine.init("a.csv")
    assert ("sum(Werk)" in proposal.text) == is_summed
    assert ("Werk (it may be a code)" in proposal.summary) != is_summed


def test_the_report_names_what_is_left_out(project):
    project.write(
        "a.csv", "Report\n\nDate,Sales,Profit,Phone\n2024-01-15,8,2,555-0100\n2024-01-16,2,1,555-0101\n"
    )
    summary = cubemine.init("a.csv").summary
    assert "notes or totals: 2." in summary
    assert "add them later: Phone." in summary
    project.load()
    assert "30.0%" in project.cli("query", "margin").out


def test_currencies_and_running_totals_are_not_added_up(project):
    rows = "2024-01-15,USD,5,5,5\n2024-01-16,JPY,700,4.5,9.5\n2024-01-17,USD,2,2,11.5\n"
    project.write("a.csv", "Date,Currency,Amount,Cost USD,Running Total\n" + rows)
    measures = list(proposed(project, "a.csv")["facts"]["sales"]["measures"])
    assert measures == ["revenue_usd", "revenue_jpy", "cost"]
    assert project.query(*measures) == [(7, 700, 11.5)]


def test_a_currency_is_one_however_it_is_written_and_no_amount_is_dropped(project):
    rows = enumerate(["$", "usd", "USD", "€", ""])
    lines = "".join(f"2024-01-15,{code},{2**at},{2**at}.5\n" for at, code in rows)
    project.write("a.csv", "Date,Currency,Amount,Paid\n" + lines)
    proposed(project, "a.csv")
    assert project.query("revenue_usd", "revenue_eur", "revenue_no_currency", "paid_eur") == [(7, 8, 16, 8.5)]


def test_ordinary_amounts_are_summed_in_a_short_export(project):
    lines = (
        f"2024-01-15,c{at % 3},{at}.5,{at % 5 + 2},{200 + at % 7},{at % 3 + 9},{at}.25\n" for at in range(18)
    )
    project.write("a.csv", "Date,Customer,Amount,Sold,Income,Fee,Running Shoes Sales\n" + "".join(lines))
    measures = proposed(project, "a.csv")["facts"]["sales"]["measures"]
    assert all(name in str(measures) for name in ("Amount", "Sold", "Income", "Fee", "Running Shoes"))


SHOP = [
    "CREATE TABLE products (code INTEGER PRIMARY KEY, name TEXT)",
    "CREATE TABLE sold_items (id INTEGER, day DATE, what INTEGER REFERENCES products, amount REAL)",
    "INSERT INTO products VALUES (1, 'Tea'), (2, 'Jam')",
    "INSERT INTO sold_items VALUES (1, '2024-01-15', 1, 2), (2, '2024-01-16', 2, 3), (3, '2024-01-17', 1, 4)",
]


def assert_shop_is_understood(project, given):
    assert list(proposed(project, given)["dimensions"]) == ["product"]
    assert dict(project.query("revenue", by="product")) == {"Tea": 6, "Jam": 3}


@pytest.mark.parametrize("driver", [sqlite3, duckdb])
def test_declared_foreign_keys_and_a_line_id(project, driver):
    with closing(driver.connect(project.folder / "shop.db")) as database:
        for statement in SHOP:
            database.execute(statement)
        database.commit()
    assert_shop_is_understood(project, "shop.db")


def test_declared_foreign_keys_in_postgres(project, monkeypatch):
    url = os.environ.get("CUBEMINE_TEST_POSTGRES") or pytest.skip("CUBEMINE_TEST_POSTGRES is not set")
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as database, database.cursor() as cursor:
        for statement in (
            "DROP SCHEMA IF EXISTS shop CASCADE",
            "CREATE SCHEMA shop",
            "SET search_path = shop",
            *SHOP,
        ):
            cursor.execute(statement)
    monkeypatch.setenv(
        "SHOP", f"{url.partition('://')[2]}{'&' if '?' in url else '?'}options=-csearch_path%3Dshop"
    )
    assert_shop_is_understood(project, "postgresql://${SHOP}")
