"""A column of numbers means one thing in all of a source's files."""

from decimal import Decimal

import pyarrow as pa
import pytest

import cubemine
from cubemine import LoadError

MODEL = "facts:\n  sales:\n    source: '?.csv'\n    time: day\n    measures: {rate: sum(rate)}\n"


def write(project, day, *rates):
    project.write(f"{day}.csv", "day,rate\n" + "".join(f"2024-01-0{day},{rate}\n" for rate in rates))


@pytest.mark.parametrize(
    ("first", "second", "together", "message"),
    [
        ("10%", "5", True, r"2\.csv, line 3.*'5' among the percentages of 1\.csv"),
        ("10%", "0.5", False, r"2\.csv, line 3.*'0\.5' among the percentages of 1\.csv"),
        ("5", "10%", False, r"1\.csv, line 3.*'5' among the percentages of 2\.csv"),
        ("$5", "€5", False, r"in USD in 1\.csv and in EUR in 2\.csv"),
    ],
)
def test_files_in_different_units_are_refused(project, first, second, together, message):
    project.model(MODEL)
    write(project, 1, 0, first)
    if not together:
        project.load()
    write(project, 2, 0, second)
    with pytest.raises(LoadError, match=message):
        project.load()


def test_a_correction_may_change_the_unit(project):
    project.model(MODEL)
    write(project, 1, 5)
    write(project, 2, "0.0", "")
    project.load()
    write(project, 1, "5%")
    project.load(sources={"sales": pa.table({"day": ["2024-01-03"], "rate": [0.25]})})
    assert project.total("rate") == Decimal("0.3")
    cubemine.undo(project.model_path)
    assert project.total("rate") == 5


def test_a_computed_column_settles_the_unit(project):
    project.model(MODEL + """    columns: {rate: "cast(replace(rate, '%', '') as decimal(9, 2))"}\n""")
    write(project, 1, "10%")
    write(project, 2, 5)
    project.load()
    assert project.total("rate") == 15


def test_a_joined_list_has_one_unit_too(project):
    project.model(
        MODEL.replace("sum(rate)", "sum(tax)") + "    join: [{source: 'tax*.csv', as: t, match: rate}]\n"
    )
    write(project, 1, "low", "high")
    project.write("tax1.csv", "rate,tax\nlow,7%\n")
    project.write("tax2.csv", "rate,tax\nhigh,19\n")
    with pytest.raises(LoadError, match="'19' among the percentages"):
        project.load()


def test_an_exponent_is_read_beside_a_column_named_n(project):
    project.model("facts: {sales: {source: sales.csv, measures: {revenue: sum(amount * n)}}}")
    project.write("sales.csv", "n,amount\n2,1.5e3\n1,0.25\n")
    project.load()
    assert project.total("revenue") == 3000.25
