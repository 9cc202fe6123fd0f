"""The commands and their outputs, on the eight sales of conftest.py."""

import csv
import io
import subprocess
import sys
import textwrap
from decimal import Decimal

import openpyxl
import pyarrow.parquet
import pytest

from cubemine.cubes.results import Rows
from cubemine.cubes.results.data import csv_rows
from cubemine.warehouse.model.number_formats import NumberFormat


def test_where_is_or_on_a_level_however_it_is_spelled(run):
    where = [
        "--where",
        "city=Bath",
        "--where",
        "market.city=Akron",
        "--where",
        "product!=Saw",
        "--where",
        "year>=2024",
    ]
    assert run("query", "revenue", "--by", "state", *where, "--format", "json").json == [
        {"region": "East", "state": "Maine", "revenue": 40},
        {"region": "East", "state": "Ohio", "revenue": 30},
    ]


def test_a_table_uses_the_models_formats(run):
    table = run(
        "query", "revenue", "growth", "--by", "region", "--where", "year=2024", "--sort", "growth:desc"
    )
    assert table.out == textwrap.dedent("""\
        region  revenue   growth
        ------  -------  -------
        East    $115.50  1055.0%
        West     $54.50   172.5%
    """)


def test_a_pivot_as_csv(run):
    options = ["--drill", "region=East", "--columns", "year", "--totals", "--format", "csv"]
    assert run("query", "units", *options).out.splitlines() == [
        "region,state,2023,2024,Total",
        "East,Maine,,10,10",
        "East,Ohio,1,4,5",
        "East,Total,1,14,15",
        "Total,,1,14,15",
    ]


def test_excel_has_formats_subtotals_and_no_formulas(run, project):
    assert run("query", "revenue", "--by", "product", "--totals", "--output", "out.xlsx").code == 0
    sheet = openpyxl.load_workbook(project.folder / "out.xlsx").active
    assert [cell.value for cell in sheet[5]] == ["Food", "Total", 105]
    assert (sheet["C5"].number_format, sheet["C5"].font.bold) == ("$#,##0.00", True)
    assert (sheet["B6"].value, sheet["B6"].data_type) == ("=1+1", "s")
    assert [sheet.row_dimensions[line].outlineLevel for line in (4, 5, 10)] == [2, 1, 0]


def test_parquet_keeps_decimals(run, project):
    run("query", "revenue", "--output", "out.parquet")
    assert pyarrow.parquet.read_table(project.folder / "out.parquet").to_pylist() == [
        {"revenue": Decimal(200)}
    ]


def test_explain_describe_members_and_facts(run):
    assert run("query", "units", "--explain").out.startswith(
        "-- Reads the facts in fact_sales (8 rows).\nWITH"
    )
    described = {(row["cube"], row["name"]): row for row in run("describe", "--format", "json").json}
    assert described["sales", "city"]["count"] == 5
    assert ("budget", "month") in described
    assert ("budget", "day") not in described
    assert (
        run("members", "state", "--search", "oh", "--cube", "sales", "--format", "csv").out
        == "region,state\nEast,Ohio\n"
    )
    assert run("facts", "--cube", "sales", "--limit", "3").out.endswith("... and 5 more rows\n")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--where", "region"], 2, "LEVEL=MEMBER"),
        (["--format", "xlsx"], 2, "needs --output"),
        (["--within", "region"], 2, "need --top"),
        (["--output", "missing/out.csv"], 1, "Cannot write"),
        (["--output", "out.doc"], 1, "Cannot tell how"),
        (["--where", "city=x'; DROP TABLE fact_sales; --"], 1, "There is no city"),
    ],
)
def test_bad_input(run, words, code, message):
    failed = run("query", "units", *words)
    assert (failed.code, failed.out) == (code, "")
    assert message in failed.err


def test_a_query_imports_no_heavy_library(shop_project):
    script = """
        import sys
        from cubemine.cli import main
        for name in ("table", "json", "csv"):
            main(["query", "growth", "--by", "year", "--where", "state=Ohio", "--totals", "--format", name])
        assert not {"numpy", "pandas", "pyarrow"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], cwd=shop_project.folder, check=True)


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [
        ("$#,##0", "-$1,235"),
        ("0.00 €", "-1234.50 €"),
        (",.1f", "-1,234.5"),
        ("{:.0%}", "-123450%"),
        ("integer", "-1,235"),
    ],
)
def test_number_formats(pattern, shown):
    assert NumberFormat.parse(pattern).show(Decimal("-1234.5")) == shown


def test_csv_is_exact_on_stdout_and_inert_in_a_file(run, project):
    words = ["query", "0 - units as less", "--cube", "sales", "--by", "product", "--where", "product==1+1"]
    assert run(*words, "--format", "csv").out == "category,product,less\nTools,=1+1,-1\n"
    run(*words, "--output", "out.csv")
    assert (project.folder / "out.csv").read_text() == "category,product,less\nTools,'=1+1,-1\n"


def test_a_command_reads_the_model_and_runs_its_query_once(project):
    project.write("sales.csv", "city,amount\nBath,1.50\n")
    project.model("facts: {sales: {source: sales.csv, measures: {revenue: sum(amount)}}}")
    project.load()
    project.model(project.model_path.read_text() + "\n# edited\n")
    trace = project.cli("query", "--save", "kept", "--output", "out.csv", "--plot", "out.json", "--trace").err
    assert (trace.count('FROM "fact_sales"'), trace.count("differs from the model")) == (1, 1)
    assert (project.folder / "out.csv").read_text() == "revenue\n1.50\n"


def test_a_private_file_stays_private_when_it_is_written_over(run, project):
    path = project.write("mine.csv", "old")
    path.chmod(0o600)
    assert run("query", "units", "--by", "city", "--limit", "1", "--output", path).code == 0
    assert (path.stat().st_mode & 0o777, len(path.read_text().splitlines())) == (0o600, 2)


def test_no_line_break_in_a_member_starts_a_row_of_csv():
    values = [(f"a{ending}=1+1", f"b{ending}") for ending in ("\r", "\n", "\r\n")]
    text = csv_rows(Rows(("x", "y"), values, 3))
    assert list(map(tuple, csv.reader(io.StringIO(text, newline="")))) == [("x", "y"), *values]


def test_a_limit_changes_no_type_in_parquet(run, project):
    words = ["query", "revenue", "units.last_year", "--by", "year", "--output"]
    run(*words, project.folder / "all.parquet")
    run(*words, project.folder / "first.parquet", "--limit", "1")
    whole, first = (
        pyarrow.parquet.read_table(project.folder / f"{name}.parquet") for name in ("all", "first")
    )
    assert len(whole) > 1 and first == whole.slice(0, 1)


@pytest.mark.parametrize("words", ["--plot a.json", "--output shop.db --format csv"])
def test_neither_a_source_nor_the_warehouse_is_written_over(project, words):
    project.write("a.json", '{"n": 1}\n{"n": 2}\n')
    project.model("""
        warehouse: shop.db
        facts:
          sales: {source: a.json, measures: {n: sum(n)}}
    """)
    project.load()
    option, name, *_ = words.split()
    before = (project.folder / name).read_bytes()
    refused = project.cli("query", *words.split())
    assert refused.code == 2 and option in refused.err
    assert (project.folder / name).read_bytes() == before
