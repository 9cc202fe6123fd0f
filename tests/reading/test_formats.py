"""Every format gives the same cube."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from cubemine import CubemineError, LoadError
from cubemine.mining.features.table.files import read_typed
from cubemine.warehouse.model import Source
from cubemine.warehouse.sources import limits, streams
from cubemine.warehouse.sources.files import would_find
from cubemine.warehouse.sources.readers import read_file

HEADER = ["Day", "Store", "Amount"]
DAY = date(2024, 1, 15)
TOP = "Day,Store,Amount\n"
ROWS = [[date(2024, 1, 2), "012", 1.234], [date(2024, 2, 1), "NA", 20], [date(2024, 2, 3), "12", 0.1 + 0.2]]
TEXT = b"Day,Store,Amount\n2024-01-02,012,1.234\n2024-02-01,NA,20\n2024-02-03,12,0.3\n"


def load(project, name, content, settings="", top=""):
    project.write(name, content)
    project.model(f"""
        {top}
        dimensions: {{store: {{levels: {{store: Store}}}}}}
        facts:
          sales:
            source: {{path: "*{name[name.index(".") :]}", {settings}}}
            time: Day
            dimensions: [store]
            measures: {{amount: sum(Amount)}}
    """)
    project.load()
    return {store: float(amount) for store, amount in project.query("amount", by="store")}


@pytest.fixture
def amounts(tmp_path):
    """By store, through a load's readers and spellings but without a warehouse, which is much quicker."""

    def read(name, content):
        (tmp_path / name).write_bytes(content)
        file = read_typed(tmp_path / name, HEADER, ["Store"])
        assert not file.problems
        assert file.rows.schema.field("Day").type == pa.timestamp("us")
        totals = file.rows.group_by("Store").aggregate([("Amount", "sum")]).to_pydict()
        return pytest.approx(dict(zip(totals["Store"], totals["Amount_sum"], strict=True)))

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return content.getvalue()


def parquet(rows):
    pyarrow.parquet.write_table(
        pa.Table.from_pylist([dict(zip(HEADER, row, strict=True)) for row in rows]), content := io.BytesIO()
    )
    return content.getvalue()


def json_lines(rows):
    return "".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in rows
    ).encode()


LINES = TEXT.splitlines(keepends=True)
FILES = {
    "a.csv": TEXT,
    "a.csv.gz": gzip.compress(TEXT),
    "a.csv.bz2": bz2.compress(TEXT, 1),
    "a.csv.xz": lzma.compress(TEXT),
    "a.zip": archive(
        {"1.csv": b"".join(LINES[:2]), "licenses.csv": LINES[0] + b"".join(LINES[2:]), "README": "Hi"}
    ),
    "book.zip": archive({"a.xlsx": workbook(Sales=[HEADER, *ROWS]), "__MACOSX/._a.xlsx": b"\0"}),
    "a.xlsx": workbook(Sales=[["Report"], [], HEADER, *ROWS, [], ["Total", None, 21.534]]),
    "months.xlsx": workbook(Jan=[HEADER, ROWS[0]], Feb=[HEADER, *ROWS[1:]], Empty=[], Staff=[["Who"], ["A"]]),
    "misnamed.xls": TEXT,
    "a.parquet": parquet(ROWS),
    "a.jsonl": json_lines([*ROWS[:2], [*ROWS[2][:2], 0.3]]),
    "a.jsonl.gz": gzip.compress(json_lines([*ROWS[:2], [*ROWS[2][:2], 0.3]])),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format(amounts, name):
    assert amounts(name, FILES[name]) == {"012": 1.234, "12": 0.3, "NA": 20}


def test_every_format_in_one_load(project):
    for name, content in FILES.items():
        project.write(f"in/{name}", content)
    project.model(
        "facts: {sales: {source: in/*, time: Day, allow_overlap: true, measures: {amount: sum(Amount)}}}"
    )
    project.load()
    # misnamed.xls is a copy of a.csv, so it counts once.
    assert project.total("amount") == Decimal("21.534") * (len(FILES) - 1)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx", "a.parquet", "a.jsonl", "a.csv.xz"])
def test_a_file_that_is_cut_short_is_refused(project, name):
    with pytest.raises(LoadError, match=name):
        load(project, name, FILES[name][:-12])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"SQLite format 3\0" + bytes(99), "url: sqlite"),
        (b"<html><table>", "HTML"),
        (b'[\n {"Day": 1}\n]', "JSON Lines"),
        (bytes(range(256)) * 9, "not UTF-8 text"),
        (archive({}), "no data file"),
    ],
)
def test_what_is_no_table_is_named(amounts, content, complaint):
    with pytest.raises(LoadError, match=complaint):
        amounts("a.csv", content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: archive({"a.csv": data})])
def test_the_limit_on_unpacking(project, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 10_000)
    with pytest.raises(LoadError, match="unpacks to more than 200 times"):
        load(project, "a.packed", pack(TEXT + LINES[1] * 100_000))


def test_a_sheet_with_a_stray_far_cell_is_refused(project):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content := io.BytesIO())
    with pytest.raises(LoadError, match="XFD1048576"):
        load(project, "a.xlsx", content.getvalue())


def test_sheets_that_could_be_either_need_the_setting(project):
    content = workbook(Q1=[HEADER, *ROWS[:2]], Q2=[HEADER, ROWS[2]], Back=[[*HEADER, "Why"], [*ROWS[0], "x"]])
    with pytest.raises(LoadError, match=r"'Q1', 'Q2', 'Back'.*`sheet`"):
        load(project, "a.xlsx", content)
    with pytest.raises(LoadError, match="no sheet 'Bak'. Did you mean 'Back'"):  # noqa: RUF043
        load(project, "a.xlsx", content, "sheet: Bak")
    assert load(project, "a.xlsx", content, "sheet: q*") == {"012": 1.234, "12": 0.3, "NA": 20}


def test_a_sheet_that_is_left_out_is_mentioned(project):
    project.write("a.xlsx", FILES["months.xlsx"])
    project.model("facts: {sales: {source: a.xlsx, measures: {amount: sum(Amount)}}}")
    assert "not reading 'Staff'" in project.cli("load").err


def test_a_workbook_keeps_its_numbers_and_names_its_errors(project):
    rows = [[ROWS[0][0], "a", 123456789.1], [ROWS[0][0], "b", 0.00123456789012]]
    load(project, "a.xlsx", workbook(Sales=[HEADER, *rows]))
    assert project.total("amount") == pytest.approx(Decimal("123456789.10123456789012"), abs=Decimal("1e-9"))
    with pytest.raises(LoadError, match=r"line 6.*#DIV/0!"):
        load(project, "a.xlsx", workbook(Sales=[[], [], HEADER, *rows, [ROWS[0][0], "c", "#DIV/0!"]]))


def test_text_in_a_workbook_is_not_taken_for_a_typed_number(project):
    content = workbook(Sales=[HEADER, [ROWS[0][0], "a", "1.234"]])
    with pytest.raises(LoadError, match="`decimal`"):
        load(project, "a.xlsx", content)
    project.write("b.xlsx", workbook(Sales=[HEADER, [ROWS[1][0], "b", 1.234]]))
    assert load(project, "a.xlsx", content, "decimal: ','") == {"a": 1234, "b": 1.234}


def test_json_keys_may_come_late_and_bad_lines_are_named(project):
    lines = '{"Day": "2024-01-02", "Amount": 1}\n\n{"Day": "2024-01-02", "Amount": "2", "Store": "a"}\n'
    with pytest.raises(LoadError, match=r"line 4.*not a JSON object"):
        load(project, "a.jsonl", lines + "[1]\n")
    assert sorted(load(project, "a.jsonl", lines).values()) == [1, 2]


@pytest.mark.parametrize("block", [40, 4000])
def test_json_cells_are_kept_as_written_across_blocks(tmp_path, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    lines = [
        '{"line": 1.50, "who": {"city": " Oslo ", "id": 1e3}, "tags": ["a", true]}',
        '{"who": "nobody", "who.city": "Rome", "line": null}',
        '{"line": 1} {"line": 2}',
        '{"who": ' * 300 + "1" + "}" * 300,
        '{"late": false, "line": "x"}',
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (part,) = read_file(tmp_path / "a.jsonl", "a.jsonl", Source())
    rows = [row for batch in part.batches for row in zip(*(each.to_pylist() for each in batch), strict=True)]
    assert [{name: cell for name, cell in zip(part.columns, row, strict=False) if cell} for row in rows] == [
        {"line": "1.50", "who.city": "Oslo", "who.id": "1e3", "tags": '["a", true]'},
        {"who": "nobody", "who.city": "Rome"},
        {},
        {},
        {"late": "false", "line": "x"},
    ]
    assert [row[-2] for row in rows if row[-1]] == [3, 4]
    assert part.typed == ("line", "who.id")


def test_a_late_evening_in_utc_is_the_next_month_in_amsterdam(project):
    content = parquet([[datetime(2024, 3, 31, 23, 15, tzinfo=UTC), "a", 1]])
    load(project, "a.parquet", content, top="calendar: {time_zone: Europe/Amsterdam}")
    assert project.query("amount", by="month")[0][-2] == "2024-04"


def test_files_of_one_source_may_differ_and_a_later_one_reads_as_its_predecessors(project):
    project.write("b.csv", " AMOUNT ;store;day\n1.000,5;b;13/01/2024\n".encode("utf-16"))
    assert load(project, "a.csv", TEXT)["b"] == 1000.5
    assert load(project, "c.csv", "Day;Store;Amount\n01/03/2024;c;2.000\n")["c"] == 2000
    assert project.total("amount", month="2024-03") == 2000


def test_other_columns_settle_an_ambiguous_one(project):
    assert load(project, "a.csv", "Day;Sent;Store;Amount;Tax\n01/03/2024;14/03/2024;a;2.000;0,5\n") == {
        "a": 2000
    }
    assert project.total("amount", month="2024-03") == 2000


def test_a_column_that_starts_empty_does_not_fix_its_kind(project):
    project.model("facts: {sales: {source: '*.csv', filter: a < b, measures: {rows: count(*)}}}")
    project.write("1.csv", "id,a,b\n1,,\n")
    project.load()
    project.write("2.csv", "id,a,b\n2,x,x\n3,x,y\n")
    project.load()
    assert project.total("rows") == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TOP + ",,EUR\n2024-01-15,A,1\n2024-01-16,A,2\n2024-01-17,A,4\n", {"A": 7}),
        ("```csv\n" + TOP + "2024-01-15,A,1\n```\n", {"A": 1}),
        ("Day;Store;Amount\n2024-01-15;A;12,-\n2024-01-15;B;3,50-\n", {"A": 12, "B": -3.5}),
        (TOP + "2024-01-15,A,Fr. 12.-\n2024-01-15,B,Fr.-3.50\n", {"A": 12, "B": -3.5}),
        (TOP + "2024-01-15,Total,10\n2024-01-16,Total,10\n2024-01-17,Total,20\n", {"Total": 40}),
        (
            TOP + "2024-01-14,A,1\n2024-01-14,Total,1\n2024-01-15,A,10\n2024-01-15,B,5\n"
            "2024-01-15,Total,15\n2024-01-16,B,2\n2024-01-16,Total,2\n",
            {"A": 11, "B": 7},
        ),
    ],
)
def test_units_fences_dashes_and_subtotals(amounts, text, expected):
    assert amounts("a.csv", text.encode()) == expected


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1,5", "2,25"], 3.75),
        ([2.125, "1,5"], 3.625),
        ([1.5, "1.234,50"], 1236),
        ([5, 1.234, "1.000", "2,5"], 1008.734),
        ([5, 1.234], 6.234),
    ],
)
def test_numbers_beside_text_in_a_workbook(amounts, cells, total):
    content = workbook(Sales=[HEADER, *([DAY, "A", cell] for cell in cells)])
    assert amounts("a.xlsx", content) == {"A": total}


@pytest.mark.parametrize("cover", [[["Sales report"], ["Draft"]], [["Report", "Sales"], ["By", "Finance"]]])
def test_a_cover_sheet_is_left_out(amounts, cover):
    assert amounts("a.xlsx", workbook(Cover=cover, Sales=[HEADER, [DAY, "A", 3]])) == {"A": 3}


@pytest.mark.parametrize(("name", "header"), [("Budget", HEADER), ("Feb", ["Day", "Shop", "Amount"])])
def test_a_sheet_that_may_or_may_not_belong_is_refused(amounts, name, header):
    content = workbook(Jan=[HEADER, [DAY, "A", 1], [DAY, "B", 1]], **{name: [header, [DAY, "A", 2]]})
    with pytest.raises(CubemineError, match="`sheet`"):
        amounts("a.xlsx", content)


def test_an_empty_first_file_is_called_empty(project):
    with pytest.raises(CubemineError, match=r"a\.csv is empty"):
        load(project, "a.csv", b"")


def test_a_merged_name_or_date_holds_for_each_row_but_an_amount_counts_once(amounts):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Sales & more")
    for row in [[], HEADER, [DAY, "A", 1], [None, None, 2], [DAY, "B", 4], [DAY, "C"], [DAY, None, 8]]:
        sheet.append([None, *row])
    for merged in ("B3:B4", "C3:C4", "D5:D6"):
        sheet.merge_cells(merged)
    book.save(content := io.BytesIO())
    assert amounts("a.xlsx", content.getvalue()) == {"A": 3, "B": 4, "C": None, None: 8}


def test_a_formula_that_was_never_calculated_is_no_empty_cell(project):
    with pytest.raises(LoadError, match=r"line 3.*FORMULA"):
        load(project, "a.xlsx", workbook(Sales=[HEADER, [DAY, "A", 1], [DAY, "B", "=C2*2"]]))


def test_errors_and_long_texts_keep_their_cells_in_a_table_away_from_the_corner(tmp_path):
    rows = [
        [],
        [None, None, *HEADER],
        [None, None, DAY, "1234567.1234567890", "#REF!"],
        [None, None, DAY, "A", 1],
    ]
    (tmp_path / "a.xlsx").write_bytes(workbook(Sales=rows))
    (part,) = read_file(tmp_path / "a.xlsx", "a.xlsx", Source())
    ((_, stores, amounts, lines, _),) = ([column.to_pylist() for column in batch] for batch in part.batches)
    assert (stores, amounts, lines) == (["1234567.1234567890", "A"], ["#REF!", "1"], [3, 4])


@pytest.mark.parametrize("folder", ["data", "data/a", "data/a/b", "other"])
def test_a_double_star_would_find_a_new_file_at_any_depth(tmp_path, folder):
    found = would_find(Source(paths=("data/**/*.csv",)), tmp_path, tmp_path.resolve() / folder / "out.csv")
    assert found == (folder != "other")
