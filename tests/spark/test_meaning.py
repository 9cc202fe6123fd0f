"""Where Spark would quietly differ from DuckDB, the answers are still DuckDB's."""

import runpy
from pathlib import Path

import pytest
from spark_answers import assert_same
from support import Project

import cubemine
from cubemine.sql import Limit
from cubemine.sql.errors import EngineError, StoppedError, UnsupportedError

pytestmark = pytest.mark.spark

shop = runpy.run_path(str(Path(__file__).parents[1] / "cube" / "conftest.py"))
ODD_ROWS = r"""
    2024-03-30 23:59,,Tools,a\n'b`c,West,${spark.app.name},Zürich,web,B,7,9000000000000000000,0.000000001
    2024-03-30 00:00,,tools,50%_{x},West,${spark.app.name},ZÜRICH,web,b,8,-7,1.005
"""
CONTRARY = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.session.timeZone": "Pacific/Kiritimati",
    "spark.sql.groupByOrdinal": "false",
    "spark.sql.variable.substitute": "true",
}
QUESTIONS = {
    "names": lambda cube: cube.select("revenue", "units").by("product", "city"),
    "text": lambda cube: cube.select("revenue").dice(
        product=[r"a\n'b`c", "50%_{x}..=2"], state="${spark.app.name}"
    ),
    "decimals": lambda cube: cube.select(
        "revenue * revenue",
        "revenue / 3",
        "avg(amount)",
        "coalesce(revenue, 0.5)",
        "revenue % 0.7",
        "revenue / 0",
    ).by("category"),
    "rounding": lambda cube: cube.select(
        *(
            "units // 2",
            "revenue // 2",
            "cast(revenue as int)",
            "cast(buyers * 5 / 2 as int)",
            "round(revenue, 2)",
        ),
        *(
            "round(revenue / 1, 2)",
            "round(price, -1)",
            "floor(price)",
            "log(revenue + 1)",
            "sign(revenue)",
            "cast(revenue / 1 as decimal(9, 2))",
        ),
    ).by("product"),
    "halves": lambda cube: cube.select(
        *(f"round(count(*) / count(*) * {each}, 2)" for each in (2.675, -2.675, 0.125, 8.345, 1.005))
    ),
    "out of range": lambda cube: cube.select(
        "ln(units - units)", "log(2, -units)", "log(1, units)", "sum(units > 1) filter (where amount > 1)"
    ).by("region"),
    "statistics": lambda cube: cube.select(
        *(
            "median(amount)",
            "quantile_disc(amount, 0.4)",
            "stddev(amount)",
            "count(distinct (buyer, amount))",
        ),
        *("percentile_cont(0.2) within group (order by amount desc)", "count(distinct city)", "max(buyer)"),
    ).by("region"),
    "empties": lambda cube: (
        cube.select("revenue.previous", "revenue.rank").by("month", "channel").sort("revenue.previous")
    ),
    "top": lambda cube: (
        cube.select("revenue", "buyers", "revenue.share").by("product").top(2).having("units > 0")
    ),
    "within": lambda cube: cube.select("revenue").by("city").bottom(1, within="region"),
    "dates": lambda cube: (
        cube.select("revenue").by("shipping.month", "hour", "weekday").exclude(day="2023-01-10")
    ),
    "across": lambda cube: cube.select("attainment", "budget.target", "growth").by("category", "month"),
    "pivot": lambda cube: cube.select("buyers").pivot("state", "year"),
    "nothing": lambda cube: cube.select("revenue", "buyers", "count(*)").slice(year=1999),
    "members": lambda cube: cube.members("city", "zur", limit=1),
    "facts": lambda cube: cube.slice(region="West").facts(4),
}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("odd") / "a [b] {c} %20")
    project.write("sales.csv", shop["SALES"].rstrip(" ") + ODD_ROWS.lstrip("\n"))
    project.write("budget.csv", "month,line,target\n2024-01-01,Food,60\n2024-04-01,Toys,7\n")
    project.model(shop["MODEL"] + "    roles: {west: {where: {region: West}}}\n")
    project.load()
    cubemine.export(project.model_path)
    return project


@pytest.fixture(scope="module")
def cube(spark, odd):
    """On a session whose owner likes everything the other way, and finds it still so afterwards."""
    for name, value in CONTRARY.items():
        spark.conf.set(name, value)
    yield cubemine.cube(odd.model_path, "sales", spark=spark)
    assert {name: spark.conf.get(name) for name in CONTRARY} == CONTRARY
    assert not spark.sql("SHOW VIEWS LIKE 'cubemine*'").collect()
    for name in CONTRARY:
        spark.conf.unset(name)


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_same_rows_of_the_same_types_in_the_same_order(cube, odd, name):
    assert_same(QUESTIONS[name](cube), QUESTIONS[name](odd.cube("sales")))


def test_through_spark_connect_and_a_url(connect, odd):
    cube = cubemine.cube(f"file://{odd.folder}/warehouse-export", "sales", spark=connect)
    assert QUESTIONS["top"](cube).fetch(2) == QUESTIONS["top"](odd.cube("sales")).fetch(2)


def test_the_command_line(spark, odd, project):
    words = ["query", "revenue", "--by", "region", "--format", "json", "--model", odd.model_path]
    assert project.cli(*words, "--engine", "spark").json == project.cli(*words).json


def test_what_cannot_be_done_is_an_error_and_never_a_number(cube):
    with pytest.raises(cubemine.QueryError, match="Did you mean 'Provo'"):
        cube.slice(city="provvo").fetch()
    with pytest.raises(EngineError, match="OUT_OF_RANGE"):
        cube.select("sum(units * units * units)").fetch()
    for work in (lambda: cube.facts(source=True), lambda: cube.as_role("west").fetch()):
        with pytest.raises(UnsupportedError, match="does not run on Spark"):
            work()
    with cube.open() as bound, pytest.raises(UnsupportedError, match="gamma is not supported"):
        bound.engine.rows("SELECT gamma(amount) FROM fact_sales")


def test_a_limit_stops_the_job(cube):
    with cube.open() as bound, pytest.raises(StoppedError), Limit(1):
        slow = "SELECT reflect('java.lang.Thread', 'sleep', 100L + id % 2) FROM range(0, 40, 1, 40)"
        bound.engine.adopt("slow", {"nap": "VARCHAR"}, bound.engine.session.spark.sql(slow).toDF("nap"))
        bound.engine.rows("SELECT count(nap) FROM slow")
    assert cube.select("count(*)").fetch().values == [(10,)]
