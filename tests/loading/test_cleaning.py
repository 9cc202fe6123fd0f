"""Computed columns, filters, mappings, checks and bad rows."""

import random
from datetime import date, timedelta
from decimal import Decimal, localcontext

import pytest
from support import stored_cells

import cubemine
from cubemine import LoadError, ModelError

ROWS = """
day,shipped,status,state,units,price,discount
2024-01-01,2024-01-04,Sold,MA,2,1.50,10
2024-01-02,2024-01-03,,Mass.,3,2.25,0
2024-01-03,2024-01-03,Test,NY,100,9.00,0
"""


def model(measure="sum(units)", *settings):
    lines = ["source: a.csv", "time: day", "dimensions: [market]", "measures:", f"  m: {measure}", *settings]
    return "dimensions: {market: {levels: [state]}}\nfacts:\n  sales:\n" + "".join(
        f"    {line}\n" for line in lines
    )


def test_measures_read_each_column_as_they_need_it(project):
    expected = {
        "sum(units * price * (1 - discount / 100))": Decimal("909.45"),
        "sum(case when status = 'Sold' then units * price else 0.125 end)": Decimal("3.25"),
        "sum(units) filter (where price > 2)": 103,
        "count(*) filter (where status <> 'Test')": 2,
        "count(status)": 2,
        "count_if(age(day, day) = interval 0 day)": 3,
        "if(max(day) < today(), 1, 0)": 1,
        "count_if(units::text < '2')": 1,
        "count_if(units >= 3)": 2,
        "count(distinct state)": 3,
        "count(distinct (day, state))": 3,
        "sum(shipped - day)": 4,
        "sum(date_diff('day', day, shipped))": 4,
        "sum(units / discount)": 0.2,
        "max(units)": 100,
        "max(state)": "NY",
        "sum(if(lower(state) like 'ma%', units, 0))": 5,
        "sum(units) filter (where day >= '2024-01-02')": 103,
        "sum(coalesce(nullif(discount, 0), 1))": 12,
        "sum(-units) + 1": -104,
        "sum(cast(units as integer) % 2)": 1,
        "median(units)": 3,
        "count(*) filter (where price = listed)": 2,
        "sum(units > 2)": 2,
    }
    first, *others = expected
    project.model(model(first, *(f"  m{number}: {sql}" for number, sql in enumerate(others))))
    listed = zip(ROWS.split(), ["listed", "1.5", "2.2", "9"], strict=True)
    project.write("a.csv", "".join(f"{line},{price}\n" for line, price in listed))
    project.load()
    assert dict(zip(expected, project.query()[0], strict=True)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_products_of_decimals_are_exact(project, seed):
    rng = random.Random(seed)
    sizes = [(rng.randint(1, 6), rng.randint(0, 4)) for _ in "abc"]
    rows = [
        [Decimal(rng.randrange(-(10 ** (d + s)), 10 ** (d + s))).scaleb(-s) for d, s in sizes]
        for _ in range(40)
    ]
    project.model(model("sum(case when a > 0 then a * b * c else (a + b) * c - a end)"))
    project.write(
        "a.csv", "day,state,a,b,c\n" + "".join(f"2024-01-01,x,{a:f},{b:f},{c:f}\n" for a, b, c in rows)
    )
    project.load()
    with localcontext(prec=60):
        assert project.total("m") == sum(a * b * c if a > 0 else (a + b) * c - a for a, b, c in rows)


def test_columns_filter_and_mappings_work_together(project):
    project.model(
        model(
            "sum(net)",
            "columns: {gross: units * price, net: gross - 1}",
            "filter: status <> 'Test'",
            "mappings: {state: {Mass.: MA}}",
        )
    )
    project.write("a.csv", ROWS)
    fact = project.load().facts["sales"]
    assert project.query("m", by="state") == [("MA", Decimal("7.75"))]
    assert (fact.read, fact.loaded, fact.filtered) == (3, 2, 1)
    assert (fact.totals["m"].read, fact.totals["m"].loaded) == (Decimal("906.75"), Decimal("7.75"))


def test_filtered_rows_are_stored_so_that_a_new_filter_needs_no_file(project):
    project.model(model("sum(units)", "filter: status <> 'Test'"))
    source = project.write("a.csv", ROWS)
    project.load()
    source.unlink()
    project.model(model("sum(units)"))
    project.load()
    assert project.total("m") == 105


def test_a_new_measure_over_stored_columns_rebuilds_nothing(project):
    project.model(model("sum(units)"))
    project.write("a.csv", ROWS)
    project.load()
    project.model(model("sum(units)", "  mean: avg(units)"))
    assert not project.load().facts["sales"].rebuilt
    assert project.total("mean") == 35


def test_a_computed_column_can_be_a_level_or_the_time(project):
    project.model(
        model(
            "sum(units)", 'columns: {state: price * 2, day: "make_date(2020, units, 1)"}', "filter: units < 9"
        )
    )
    project.write("a.csv", ROWS.replace(",100,", ",12,"))
    project.load()
    assert project.query("m", by=["state", "month"]) == [("3", "2020-02", 2), ("4.5", "2020-03", 3)]


def test_ignored_columns_are_not_stored(project):
    project.model(model("sum(units)", "ignore: [Status]"))
    project.write("a.csv", ROWS)
    project.load()
    columns = stored_cells(project.warehouse)
    assert "price" in columns
    assert "status" not in columns


@pytest.mark.parametrize(
    ("old", "new", "setting", "message"),
    [
        (",3,", ",three,", "", "a.csv, line 3, column 'units': 'three' is not a number"),
        ("2024-01-02,", "2024-02-30,", "", "a.csv, line 3, column 'day': '2024-02-30' is not a date"),
        ("2024-01-02,", ",", "", "a.csv, line 3, column 'day' is empty"),
        (",2.25,", ",,", "", "a.csv, line 3, column 'price' is empty, so measure 'm'"),
        ("", "", "checks: {status: {not_null: true}}", "a.csv, line 3, column 'status' is empty"),
        (
            "",
            "",
            "checks: {units: {max: 99}}",
            "a.csv, line 4, column 'units': '100' is above the maximum, 99",
        ),
        ("", "", "checks: {shipped: {min: 2024-01-04}}", "line 3, column 'shipped': '2024-01-03' is below"),
        (
            "",
            "",
            "checks: {state: {accepted: [MA, NY]}}",
            "line 3, column 'state': 'Mass.' is not an accepted",
        ),
        (
            "",
            "",
            "checks: {discount: {unique: true}}",
            "line 4, column 'discount': '0' is also in a.csv, line 3",
        ),
    ],
)
def test_a_bad_row_refuses_the_load_and_is_named(project, old, new, setting, message):
    project.model(model("sum(units * price)", setting))
    project.write("a.csv", ROWS.replace(old, new))
    run = project.cli("load")
    assert run.code == 1
    assert message in run.err
    assert not project.warehouse.exists()


def test_an_infinite_value_is_a_bad_row(project):
    project.model(model("sum(exp(units * 100))"))
    project.write("a.csv", ROWS)
    with pytest.raises(LoadError, match=r"line 4, .* is not a finite number"):
        project.load()


def test_an_allowance_sets_bad_rows_aside(project):
    project.write(
        "a.csv", ROWS.replace(",3,", ",three,") + "\n2024-01-04,,Sold,MA,1,1,0,extra\nTotal,,,,103,,\n"
    )
    project.model(model("sum(units)", "allow_bad_rows: 1"))
    with pytest.raises(LoadError, match=r"2 bad rows in all\.\n`allow_bad_rows` allows 1"):
        project.load()
    project.model(model("sum(units)", "allow_bad_rows: 50%", "filter: status <> 'Test'"))
    fact = project.load().facts["sales"]
    assert (fact.read, fact.loaded, fact.rejected, fact.filtered, fact.skipped) == (6, 1, 2, 1, 2)
    rejects = cubemine.status(project.model_path).rejects
    assert rejects[0] == "a.csv, line 3, column 'units': 'three' is not a number"
    assert rejects[1].startswith("a.csv, line 6")
    project.write("a.csv", ROWS)
    project.load()
    assert cubemine.status(project.model_path).rejects == []


def test_a_rejected_row_loads_once_the_model_can_read_it(project):
    project.write("a.csv", ROWS.replace(",3,", ",three,"))
    project.model(model("sum(units)", "allow_bad_rows: 1"))
    project.load()
    project.model(model("sum(units)", "mappings: {units: {three: 3}}"))
    project.load()
    assert project.total("m") == 105
    assert cubemine.status(project.model_path).rejects == []


@pytest.mark.parametrize(("age", "code"), [(1, 0), (4, 3)])
def test_stale_data_is_published_with_its_own_exit_code(project, age, code):
    project.model(model("sum(units)", "freshness: 2 days"))
    project.write("a.csv", f"day,state,units\n{date.today() - timedelta(age)},MA,1\n")
    assert [project.cli(command).code for command in ("load", "load", "status")] == [code] * 3
    assert project.total("m") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (model("sum(unit)"), r"line 8, column 10: a.csv has no column 'unit'. Did you mean 'units'\?"),
        (model("units"), r"line 8.*must be another measure. For a column, write sum\(units\)"),
        (model("m + 1"), "defined by itself"),
        (model("sum(units"), "line 8.*is not one SQL expression"),
        (model("sum(sum(units))"), "one aggregate inside another"),
        (model("sum(units); drop table x"), "is not one SQL expression"),
        (model("sum((select 1))"), "is not one SQL expression"),
        (model("sum(nosuch(units))"), "Cannot compute"),
        (model("nosuch(sum(units))"), "Cannot compute.*: Scalar Function with name nosuch"),
        (model("sum(units)", "  n: nosuch(m.ytd)"), "line 9.*Cannot compute"),
        (model("quantile_cont(units, 2)"), "Cannot compute"),
        (model("count(units, price)"), "only one value"),
        (model("max(units, price)"), "only one value"),
        (model("sum([units])"), "double quotes"),
        (model("sum(units) over ()"), "window function"),
        (model("sum(units)", "filter: units > '9'"), "would compare text"),
        (model("sum(units)", "filter: day between '1/2/2024' and '2024-03-01'"), "would compare text"),
        (model("sum(units)", "filter: day <= today()"), "depends on the clock"),
        (model("sum(units)", "filter: age(day) < interval 30 day"), "depends on the clock"),
        (model("sum(units) filter (where day > today() - 30)"), "depends on the clock"),
        (model("avg(waited)", "columns: {waited: today() - day::date}"), "depends on the clock"),
        (model("sum(units)", "columns: {past: day < now()}", "filter: past"), "depends on the clock"),
        (model("sum(units)", 'filter: status <> "Test"'), "Text goes in single quotes"),
        (model("sum(lower(state))"), "needs numbers"),
        (model("sum(units)", "filter: units + 1"), "must be true or false"),
        (model("sum(units)", "fliter: x"), r"line 9, column 5.*Did you mean 'filter'\?"),
        (model("sum(units)", "time: shipped"), "'time' appears twice"),
        (model("sum(units)", "delete: status = 'D'"), "`delete` needs `key`"),
        (model().replace("[market]", "[markets]"), r"no dimension 'markets'. Did you mean 'market'\?"),
        (model().replace("a.csv", "{url: 'postgresql://me:hush@db/x', table: t}"), "holds a password"),
        ("facts: [", "not valid YAML"),
        ("", "is empty"),
        ("- 1", "must be a mapping"),
    ],
)
def test_a_bad_model_is_named_by_line(project, text, message):
    project.model(text)
    project.write("a.csv", ROWS)
    with pytest.raises(ModelError, match=message) as refusal:
        project.load()
    assert "hush" not in str(refusal.value)


def test_a_join_that_matches_nothing_is_pointed_out(project):
    project.write("a.csv", ROWS)
    project.write("b.csv", "code,size\nMA,1\n")
    for ours, notes in (("status", 1), ("state", 0)):
        project.model(model("sum(units)", f"join: [{{source: b.csv, match: {{{ours}: code}}}}]"))
        assert sum("no row has a match in b.csv" in note for note in project.load().notes) == notes


def test_awkward_names_stay_names(project):
    project.model(
        """
        dimensions:
          select: {levels: {order: 'a"b', NO: "it's"}}
        facts:
          from:
            source: a [1].csv
            dimensions: [select]
            measures: {group: 'sum("x; --")', key: 'sum("__file")', rowid: sum(rowid)}
        """
    )
    project.write("a [1].csv", '"a""b",it\'s,x; --,__file,rowid\n\'); drop,{{x}} $y,1,2,3\n')
    project.load()
    assert project.query(by="NO") == [("'); drop", "{{x}} $y", 1, 2, 3)]
