"""Operational databases by URL, and tables passed in from Python."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import unquote, urlsplit

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import cubemine
from cubemine import LoadError, ModelError

MODEL = """
facts:
  sales:
    source: {{url: "{url}", table: orders, {options}}}
    time: day
    measures: {{amount: sum(amount), rows: count(*)}}
"""
CREATE = "CREATE TABLE orders (id BIGINT, day DATE, amount DECIMAL(12, 3), updated TIMESTAMP)"


class Database:
    def __init__(self, kind, project, monkeypatch):
        self.kind, self.project = kind, project
        self.url = f"{kind}:///shop.db"
        if kind == "postgresql":
            self.real_url = os.environ.get("CUBEMINE_TEST_POSTGRES") or pytest.skip(
                "CUBEMINE_TEST_POSTGRES is not set"
            )
            written = urlsplit(self.real_url).password
            self.password = unquote(written)
            monkeypatch.setenv("SHOP_PASSWORD", self.password)
            self.url = self.real_url.replace(f":{written}@", ":${SHOP_PASSWORD}@")
        self.run("DROP TABLE IF EXISTS orders")
        self.run(CREATE)

    def run(self, statement):
        if self.kind == "postgresql":
            from adbc_driver_postgresql import dbapi

            with dbapi.connect(self.real_url, autocommit=True) as connection, connection.cursor() as cursor:
                cursor.execute(statement)
        elif self.kind == "duckdb":
            # The default connection spares each statement a start of DuckDB.
            duckdb.execute(f"ATTACH 'shop.db' AS shop; USE shop; {statement}; USE memory; DETACH shop")
        else:
            with closing(sqlite3.connect(self.project.folder / "shop.db")) as connection:
                connection.execute(statement)
                connection.commit()

    def add(self, number, amount, updated):
        self.run(
            f"INSERT INTO orders VALUES ({number}, '2024-01-01', {amount}, '{updated}')".replace(
                "'None'", "NULL"
            )
        )

    def model(self, options="", extra=""):
        self.project.model(MODEL.format(url=self.url, options=options) + extra)

    def load(self):
        receipt = self.project.load()
        return receipt.facts["sales"].read, self.project.total("amount")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request, project, monkeypatch):
    return Database(request.param, project, monkeypatch)


@pytest.fixture
def sqlite(project, monkeypatch):
    return Database("sqlite", project, monkeypatch)


def test_a_table_is_known_by_content(database):
    database.model()
    database.add(1, "1.234", "2024-01-01 10:00:00")
    assert database.load() == (1, Decimal("1.234"))
    assert database.project.load().status == "unchanged"
    database.run("UPDATE orders SET amount = 2")
    assert database.load() == (1, 2)


def test_rows_that_appear_at_or_before_the_watermark_load_exactly_once(database):
    database.model("watermark: updated")
    database.add(1, 1, "2024-01-01 08:00:00")
    database.add(2, 10, "2024-01-09 10:00:00")
    assert database.load() == (2, 11)
    database.add(3, 100, "2024-01-09 10:00:00")
    database.add(4, 1000, "2024-01-09 09:59:00")
    assert database.load() == (3, 1111)
    assert database.load() == (0, 1111)
    database.add(5, 10000, "2024-01-03 00:00:00")
    assert database.load() == (1, 11111)


@pytest.mark.parametrize(("watermark", "key"), [("updated", ""), ("id", "    key: id\n")])
def test_an_old_row_that_is_edited_in_place_is_seen(database, watermark, key):
    database.model(f"watermark: {watermark}", key)
    for number, day in ((1, 1), (200_000, 2), (900_000, 9)):
        database.add(number, day, f"2024-01-0{day} 10:00:00")
    database.load()
    for amount in (100, 1):
        database.run(f"UPDATE orders SET amount = {amount} WHERE id = 1")
        assert database.load() == (1, 11 + amount)
    assert database.project.load().status == "unchanged"


def test_old_rows_can_be_checked_by_their_count_alone(sqlite):
    sqlite.model("watermark: updated, verify: counts")
    sqlite.add(1, 1, "2024-01-01 10:00:00")
    sqlite.add(2, 10, "2024-01-09 10:00:00")
    sqlite.load()
    sqlite.run("UPDATE orders SET amount = 2 WHERE id = 1")
    assert sqlite.load() == (0, 11)
    sqlite.model("watermark: updated")
    assert sqlite.load()[1] == 12


def test_an_updated_row_is_upserted_and_a_purged_one_stays(database):
    database.model("watermark: updated, lookback: 6 hours", "    key: id\n")
    database.add(1, 1, "2024-01-01 08:00:00")
    database.add(2, 10, "2024-01-09 10:00:00")
    database.add(3, 100, "2024-01-09 11:00:00")
    database.load()
    database.run("UPDATE orders SET amount = 2, updated = '2024-01-10 00:00:00' WHERE id = 1")
    database.run("DELETE FROM orders WHERE id = 2")
    assert database.load()[1] == 112


def test_without_a_key_a_row_whose_watermark_moves_never_counts_twice(sqlite):
    sqlite.model("watermark: updated")
    sqlite.add(1, 1, "2024-01-01 08:00:00")
    sqlite.add(2, 10, "2024-01-01 09:00:00")
    sqlite.add(3, 100, "2024-01-09 10:00:00")
    sqlite.load()
    sqlite.run("UPDATE orders SET amount = 2, updated = '2024-01-10 00:00:00' WHERE id = 1")
    assert sqlite.load()[1] == 112
    sqlite.run("DELETE FROM orders WHERE id = 2")
    with pytest.raises(LoadError, match="on_change"):
        sqlite.load()
    sqlite.model("watermark: updated", "    on_change: append\n")
    assert sqlite.load()[1] == 112


@pytest.mark.parametrize("setting", ["key: id", "on_change: append"])
def test_a_purge_hides_no_late_row(database, setting):
    database.model("watermark: updated", f"    {setting}\n")
    assert database.load() == (0, None)
    for number, day in ((1, 1), (2, 2), (4, 2), (8, 9)):
        database.add(number, number, f"2024-01-0{day} 10:00:00")
    database.load()
    database.run("DELETE FROM orders WHERE id = 1")
    database.add(16, 16, "2024-01-02 11:00:00")
    database.add(32, 32, "2024-01-09 11:00:00")
    assert database.load()[1] == 63
    assert database.load() == (0, 63)


def test_an_undone_table_is_held_back_as_a_whole(sqlite):
    sqlite.model("watermark: updated")
    sqlite.add(1, 1, "2024-01-01 08:00:00")
    sqlite.load()
    sqlite.run("UPDATE orders SET amount = 2, updated = '2024-01-05 00:00:00'")
    assert sqlite.load()[1] == 2
    cubemine.undo()
    assert sqlite.load() == (0, 1)
    sqlite.add(2, 10, "2024-01-05 08:00:00")
    assert sqlite.load()[1] == 12


def test_a_number_can_be_the_watermark(database):
    database.model("watermark: id")
    for number in (5, 350_000):
        database.add(number, number, None)
    database.load()
    database.add(349_999, 1, None)
    assert database.load() == (2, 350_006)


def test_a_future_or_empty_watermark_hides_nothing(sqlite):
    sqlite.model("watermark: updated", "    key: id\n")
    sqlite.add(1, 1, "2999-01-01 00:00:00")
    sqlite.add(2, 10, None)
    sqlite.add(3, 100, "2024-01-01 00:00:00")
    sqlite.load()
    sqlite.run("UPDATE orders SET amount = 2 * amount, updated = '2024-01-02 00:00:00' WHERE id > 1")
    assert sqlite.load()[1] == 221


def test_adding_a_watermark_asks_what_to_do_with_the_earlier_rows(sqlite):
    sqlite.model()
    sqlite.add(1, 1, "2024-01-01 00:00:00")
    sqlite.load()
    sqlite.model("watermark: updated")
    with pytest.raises(LoadError, match="on_change"):
        sqlite.load()
    sqlite.model("watermark: updated", "    on_change: replace\n")
    assert sqlite.load() == (1, 1)


def test_a_query_is_a_source_and_a_bad_one_is_explained(database):
    database.add(1, 4, None)
    query = "query: 'SELECT day, 2 * amount AS amount FROM orders;'"
    database.project.model(MODEL.format(url=database.url, options="").replace("table: orders", query))
    assert database.load() == (1, 8)
    database.run("DROP TABLE orders")
    with pytest.raises(LoadError, match=r"Cannot read.*orders"):
        database.load()


def test_the_password_reaches_no_file_log_or_error(project, monkeypatch):
    server = Database("postgresql", project, monkeypatch)
    server.model()
    server.add(1, 1, None)
    runs = [project.cli("load", "--trace"), project.cli("status")]
    monkeypatch.setenv("SHOP_PASSWORD", "wrong/" + server.password)
    runs.append(project.cli("load", "--trace"))
    monkeypatch.setenv("SHOP_URL", server.real_url.replace("@", "%zz@", 1))
    project.model(MODEL.format(url="${SHOP_URL}", options=""))
    runs.append(project.cli("load"))
    assert [run.code for run in runs] == [0, 0, 1, 1]
    texts = [run.out + run.err for run in runs] + [
        path.read_text("latin-1") for path in project.folder.iterdir()
    ]
    for secret in (server.password, urlsplit(server.real_url).password):
        assert not [text for text in texts if secret in text]


def test_a_missing_variable_or_file_is_named(project):
    for url, message in (
        ("sqlite:///${NO_SUCH}", "NO_SUCH is not set"),
        ("sqlite:///x.db", "no database at"),
    ):
        project.model(MODEL.format(url=url, options=""))
        with pytest.raises(ModelError, match=message):
            project.load()


FROM_PYTHON = """
calendar: {time_zone: Europe/Amsterdam}
dimensions: {market: {levels: [store]}}
facts: {sales: {time: day, dimensions: [market], measures: {amount: sum(amount)}}}
"""


def test_a_dataframe_loads_as_a_file_would(project):
    project.model(FROM_PYTHON)
    days = pd.to_datetime(["2024-01-01"] * 3).rename("day")
    frame = pd.DataFrame(
        {"store": [12.0, None, 1234567890123456.0], "amount": [0.1 + 0.2, 1, 2], "x": [1, "a", None]}, days
    )
    project.load(sources={"sales": frame})
    assert project.query("amount", by="store") == [("", 1), ("12", Decimal("0.3")), ("1234567890123456", 2)]
    assert project.load(sources={"sales": frame[::-1]}).status == "unchanged"
    assert project.load().status == "unchanged"
    with pytest.raises(LoadError, match="on_change"):
        project.load(sources={"sales": frame.set_axis(days + pd.Timedelta(days=1))})


def test_named_arrow_tables_are_separate_files(project):
    def table(day, amount):
        return pa.table(
            {"day": [day], "store": pa.array([" a "]).dictionary_encode(), "amount": [amount], "tags": [[1]]}
        )

    project.model(FROM_PYTHON)
    project.load(sources={"sales": {"first": table(date(2024, 3, 1), Decimal("1.234"))}})
    project.load(sources={"sales": {"second": table(datetime(2024, 3, 31, 23, 15, tzinfo=UTC), 5)}})
    assert project.query("amount", by=["store", "month"]) == [
        ("a", "2024-03", Decimal("1.234")),
        ("a", "2024-04", 5),
    ]


@pytest.mark.parametrize(
    ("sources", "message"), [({}, "has no `source`"), ({"sale": 1}, "'sales'"), ({"sales": [1]}, "not list")]
)
def test_missing_or_wrong_tables_are_explained(project, sources, message):
    project.model(FROM_PYTHON)
    with pytest.raises(cubemine.LoadError, match=message):
        project.load(sources=sources)
