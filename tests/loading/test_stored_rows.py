"""The source text in the warehouse, cut into many chunks and shelves."""

import csv
import io
import random
import re
from contextlib import suppress

import duckdb
import pyarrow as pa
import pytest
from support import Project, stored_cells

import cubemine
from cubemine.sql.engine import ROW_GROUP
from cubemine.warehouse.etl.facts import table
from cubemine.warehouse.etl.stored import ledger, raw
from cubemine.warehouse.sources import streams

MODEL = """
facts:
  sales:
    source: '*.csv'
    time: day
    measures: {amount: sum(amount)}
"""
HEADER = ["day", "amount", 'note "a.b"', "filename", "año", "list.element"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its folder's name would be a pattern, and a column, to a reader of Parquet."""
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(raw, "_CHUNK_BYTES", 5000)
    monkeypatch.setattr(raw, "_SHELF_BYTES", 6000)
    return Project(tmp_path / "amount=7" / "it's [1]")


def write(project, name, count, month):
    rng = random.Random(f"{name}{count}")
    texts = ["012", "1.50", "1e3", "NA", "naïve, 'quoted'", "", "two\nlines"]
    rows = [
        [f"2024-{month:02}-01", f"{rng.randrange(1000)}.50", *rng.choices(texts, k=4)] for _ in range(count)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *rows])
    project.write(name, text.getvalue().encode())
    return rows


def drilled(project, **where):
    rows = project.cube().dice(**where).facts(limit=None, source=True).fetch().values
    return [[cell or "" for cell in row[:-2]] for row in rows]


def test_every_cell_comes_back_as_written_once_the_files_are_gone(project):
    project.model(MODEL)
    files = [write(project, f"{month}.csv", count, month) for month, count in enumerate((3, 500, 2, 90), 1)]
    project.load()
    for path in project.folder.glob("*.csv"):
        path.unlink()
    project.model(MODEL.replace("sum(amount)", "sum(2 * amount)"))
    assert project.load().facts["sales"].rebuilt
    rows = [row for file in files for row in file]
    assert project.total("amount") == sum(2 * float(row[1]) for row in rows)
    assert drilled(project) == rows
    assert drilled(project, month="2024-03") == files[2]


def test_dropping_a_file_leaves_those_that_share_its_chunks(project, monkeypatch):
    monkeypatch.setattr(ledger, "UNDO_DEPTH", 0)
    project.model(MODEL)
    first, _, last = (
        write(project, f"{month}.csv", count, month) for month, count in ((1, 3), (2, 500), (3, 2))
    )
    project.load()
    rows = first + write(project, "2.csv", 4, 2) + last
    project.load()
    assert drilled(project) == rows
    assert stored_cells(project.warehouse)["amount"] == sorted(row[1] for row in rows)


def test_a_column_that_is_ignored_later_leaves_every_chunk(project):
    project.model(MODEL)
    rows = write(project, "1.csv", 300, 1)
    project.load()
    project.model(MODEL + "    ignore: [año]\n")
    write(project, "2.csv", 5, 2)
    project.load()
    cubemine.undo(project.model_path)
    assert "año" not in stored_cells(project.warehouse)
    assert drilled(project) == [row[:4] + row[5:] for row in rows]


def traces(path, text):
    """How often a file's bytes hold a text, plainly or at the start of a zstd frame."""
    content = path.read_bytes()
    count = content.count(text)
    for frame in re.finditer(re.escape(bytes.fromhex("28b52ffd")), content):
        with suppress(OSError):
            count += text in pa.CompressedInputStream(pa.BufferReader(content[frame.start() :]), "zstd").read(
                40
            )
    return count


@pytest.mark.parametrize("undone_first", [False, True])
def test_an_ignored_column_leaves_no_trace_in_the_file(tmp_path, undone_first):
    project = Project(tmp_path)
    project.model("dimensions: {who: {levels: [mail]}}" + MODEL + "    dimensions: [who]\n")
    project.write("a.csv", "day,amount,mail\n" + "".join(f"2024-01-01,{n},secret{n}\n" for n in range(50)))
    project.load()
    cubemine.save(project.cube().by("day"), "days", project.model_path)
    assert traces(project.warehouse, b"secret")
    if undone_first:
        cubemine.undo(project.model_path)
    project.model(MODEL + "    ignore: [mail]\n")
    project.load(retry=True)
    assert traces(project.warehouse, b"secret") == 0
    assert drilled(project) == [["2024-01-01", str(n)] for n in range(50)]
    with duckdb.connect(project.warehouse, read_only=True) as connection:
        assert connection.execute("SELECT amount FROM result_days").fetchall() == [(1225,)]
        assert connection.execute("FROM rejects").fetchall() == []
    if not undone_first:
        with pytest.raises(
            cubemine.CubemineError, match="before this load uses column 'mail', which `ignore`"
        ):
            cubemine.undo(project.model_path)


@pytest.mark.parametrize("days", ["in order", "shuffled"])
def test_a_load_in_portions_is_as_one(project, monkeypatch, days):
    monkeypatch.setattr(raw, "ROW_GROUP", 4)
    monkeypatch.setattr(table, "_ROWS_AT_A_TIME", 4)
    monkeypatch.setattr(table, "_ALWAYS_SORTED_ROWS", 1 if days == "in order" else 100)
    measures = "{amount: sum(amount), ids: count(distinct id)}"
    model = f"facts: {{sales: {{source: a.csv, time: day, customer: id, measures: {measures}, %s}}}}"
    cells = [(n % 3, n) for n in range(8)] + [("x", 10**17), (7, "bad")]
    cells[1] = 8, "worse"
    project.write("a.csv", "day,id,amount\n" + "".join(f"2024-01-01,{id},{amount}\n" for id, amount in cells))
    project.model(model % "allow_bad_rows: 1")
    with pytest.raises(cubemine.LoadError, match=r"(?s)line 3.*line 11.*2 bad rows"):
        project.load()
    project.model(model % "allow_bad_rows: 2")
    assert project.load().facts["sales"].rejected == len(cubemine.status(project.warehouse).rejects) == 2
    assert project.query(by="customer") == [("0", 9, 1), ("1", 11, 1), ("2", 7, 1), ("x", 10**17, 1)]


@pytest.mark.parametrize("export", ["in order", "shuffled", "filtered"])
def test_a_large_export_is_stored_in_row_groups_of_few_days(tmp_path, monkeypatch, export):
    monkeypatch.setattr(table, "_ALWAYS_SORTED_ROWS", 1)
    project, count = Project(tmp_path), 5 * ROW_GROUP
    project.model(MODEL + "    aggregates: off\n" + "    filter: amount > 0\n" * (export == "filtered"))
    day = "n * 7919 % 500" if export == "shuffled" else f"n * 500 // {count}"
    rows = (
        f"SELECT DATE '2024-01-01' + CAST({day} AS INT) AS day, n % 9 AS amount FROM range({count}) AS t(n)"
    )
    with duckdb.connect() as connection:
        connection.sql(rows).write_csv(str(tmp_path / "a.csv"))
    project.load()
    assert project.total("amount") == sum(n % 9 for n in range(count))
    with duckdb.connect(project.warehouse, read_only=True) as connection:
        spans = f"SELECT max(time__key) - min(time__key) FROM fact_sales GROUP BY rowid // {ROW_GROUP}"
        assert max(connection.execute(spans).fetchall()) <= (130,)
