"""Slicing, drilling, ranking and pivots, on the eight sales of conftest.py."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from cubemine import QueryError
from cubemine.cubes.filters import Filter


def rows(view):
    return view.fetch().values


@pytest.mark.parametrize(
    ("where", "revenue"),
    [
        ({"region": "West"}, 74.5),
        ({"year": 2023, "category": ["Food", "Tools"]}, 30),
        ({"month": "2023-02..2024-01"}, 95.5),
        ({"quarter": "2024-Q1.."}, 170),
        ({"day": date(2024, 3, 31)}, 49.5),
        ({"time": "2024-W07"}, 45),
        ({"time": "last 2 months"}, 94.5),
        ({"year": "last"}, 170),
        ({"state": "Maine..Ohio"}, 125.5),
        ({"channel": None}, 5),
        ({"city": "O'Neil..x > y"}, 4),
        ({"city": "Utah > O'Neil..x > y"}, 4),
        ({"market__city": "Bath"}, 40),
        ({"weekday": "Sat..Mon"}, 109.5),
        ({"hour": "23..1"}, 45),
        ({"month_of_year": [1, "feb"], "year": 2024}, 120.5),
        ({"shipping.month": ["", "2023-03"]}, 95.5),
    ],
)
def test_a_filter_and_its_exclusion(sales, where, revenue):
    assert rows(sales.select("revenue").dice(**where)) == [(revenue,)]
    if len(where) == 1:
        assert rows(sales.select("revenue").exclude(**where)) == [(200 - revenue,)]


def test_an_empty_slice(sales):
    nothing = sales.slice(region="East").slice(region="West").select("revenue", "buyers")
    assert rows(nothing) == [(None, 0)]
    assert (
        rows(nothing.by("state"))
        == rows(nothing.by("state").top(1))
        == rows(nothing.by("state").pivot())
        == []
    )
    assert rows(sales.select("revenue").dice(state=[])) == [(None,)]


def test_drilling_down_and_rolling_up(sales):
    by_state = sales.select("units").by("year").drill_down("market").drill_down("market")
    assert by_state.levels == ("year", "state")
    assert by_state.drill_down("time").levels == ("quarter", "state")
    assert by_state.roll_up("market").roll_up("market") == sales.select("units").by("year")
    assert sales.drill_down("fiscal").drill_down("time").levels == ("fiscal_quarter",)
    east = sales.select("units").by("region").drill_into(region="East")
    assert rows(east) == [("East", "Maine", 10), ("East", "Ohio", 5)]


def test_conditions_and_sorting(sales):
    view = sales.select("revenue").by("product")
    assert [row[1] for row in rows(view.having("units > 1", "revenue.share > 0.1").sort("-units"))] == [
        "Cheese",
        "Bread",
    ]
    assert [row[1] for row in rows(view.sort("price"))] == ["Milk", "=1+1", "Cheese", "Bread", "Saw", "Axe"]
    assert [row[0] for row in rows(sales.select("units").by("month").sort("-month"))][:2] == [
        "2024-03",
        "2024-02",
    ]


def test_the_top_and_the_rest(sales):
    view = sales.select("revenue", "buyers", "revenue.share", "revenue.rank").by("product")
    assert rows(view.top(2)) == [
        ("Food", "Cheese", 60, 1, 0.3, 1),
        ("Tools", "Axe", 45.5, 1, 0.2275, 2),
        ("Other", "Other", 94.5, 3, 0.4725, None),
    ]
    assert [row[:4] for row in rows(view.top(1, "units", within="category"))] == [
        ("Food", "Cheese", 60, 1),
        ("Food", "Other", 45, 2),
        ("Tools", "=1+1", 4, 1),
        ("Tools", "Other", 91, 2),
    ]
    assert [row[1] for row in rows(view.bottom(2, other=False))] == ["=1+1", "Milk"]
    assert len(rows(view.top(6))) == 6


def test_the_rest_under_a_time_calculation(sales):
    view = sales.select("revenue", "revenue.last_year", "buyers.ytd").by("year", "product").slice(year=2024)
    assert rows(view.top(1, within="year")) == [
        ("2024", "Tools", "Axe", 45.5, None, 1),
        ("2024", "Other", "Other", 124.5, 30, 3),
    ]


def test_shares_and_ranks_among_siblings(sales):
    view = sales.select("units.share_of_parent", "buyers.share_of_parent", "units.rank_in_parent").by("state")
    assert rows(view) == [
        ("East", "Maine", 2 / 3, 0.5, 1),
        ("East", "Ohio", 1 / 3, 0.5, 2),
        ("West", "Utah", 1, 1, 1),
    ]


def test_formulas(sales):
    view = sales.select("revenue / units AS each", "each.rank", large="count(*) filter (where amount > 40)")
    found = view.by("product").slice(category="Tools").fetch()
    assert found.columns == ("category", "product", "each", "each.rank", "large")
    assert [row[2:] for row in found.values] == [(4, 2, 0), (None, None, 1), (45.5, 1, 1)]
    assert rows(sales.select("(revenue - units).last_year", "median(amount)").slice(year=2024)) == [(27, 35)]


def test_suffixes_follow_a_second_date_that_is_shown(sales):
    view = sales.select("revenue.yoy").by("shipping.month").dice(**{"shipping.month": "2024-03"})
    assert rows(view) == [("2024-03", 1)]
    assert rows(sales.select("revenue", "revenue.yoy").by("shipping.year"))[0] == ("", 75.5, None)


def test_months_of_the_year_against_years(sales):
    view = sales.select("revenue.ytd").slice(year=2024, month_of_year="February").by("year", "month_of_year")
    assert rows(view) == [("2024", "February", 120.5)]


def test_a_budget_by_month_and_category_against_sales_by_day(sales):
    view = sales.select("revenue", "target", "attainment").by("month", "category").slice(year=2024)
    assert [row for row in rows(view) if row[3]] == [
        ("2024-01", "Food", 30, 60, 0.5),
        ("2024-02", "Food", 45, 45, 1),
        ("2024-04", "Toys", None, 7, None),
    ]


def test_a_pivot_with_levels_on_both_axes(sales):
    pivot = sales.select("buyers").pivot("state", ["year", "category"]).fetch()
    assert pivot.columns == (
        *("region", "state", "2023 / Food", "2023 / Total"),
        *("2024 / Food", "2024 / Tools", "2024 / Total", "Total"),
    )
    assert pivot.values == [
        ("East", "Maine", None, None, 1, None, 1, 1),
        ("East", "Ohio", 1, 1, 1, 1, 1, 1),
        ("East", "Total", 1, 1, 2, 1, 2, 2),
        ("West", "Utah", 1, 1, 1, 1, 2, 2),
        ("West", "Total", 1, 1, 1, 1, 2, 2),
        ("Total", None, 2, 2, 3, 2, 3, 3),
    ]


def test_a_pivot_ranks_its_rows_by_their_totals(sales):
    assert rows(sales.select("revenue").by("product").top(1).pivot(columns="year")) == [
        ("Food", "Cheese", 20, 40, 60),
        ("Other", "Other", 10, 130, 140),
        ("Total", None, 30, 170, 200),
    ]
    within = sales.select("units").by("product").top(1, within="category").pivot(totals=False)
    assert rows(within)[:3] == [("Food", "Cheese", 12), ("Food", "Other", 6), ("Food", "Total", 18)]
    by_size = sales.select("units").by("state").sort("units").pivot()
    assert [row[:2] for row in rows(by_size)][:3] == [("West", "Utah"), ("West", "Total"), ("East", "Ohio")]


def test_a_pivot_with_one_hierarchy_on_both_axes(sales):
    units = sales.select("units")
    whole = units.pivot("region", "state", subtotals=False).fetch()
    assert whole.columns == ("region", "East / Maine", "East / Ohio", "West / Utah", "Total")
    east, west, total = ("East", 10, 5, None, 15), (None, None, 5, 5), ("Total", 10, 5, 5, 20)
    assert whole.values == [east, ("West", *west), total]
    assert rows(units.top(1).pivot("region", "state", subtotals=False)) == [east, ("Other", *west), total]
    assert rows(units.having("units > 5").pivot("region", "state", subtotals=False)) == [east, total]


def test_a_path_may_hold_its_own_mark_and_fact_rows_keep_their_digits(project):
    project.write("a.csv", "kind,item,ticket,amount\na > b,c,10100,1234.567\na >,c,10101,2\nd,c,10102,4\n")
    project.model("""
        dimensions: {thing: {levels: [kind, item]}}
        facts:
          sales: {source: a.csv, dimensions: [thing], basket: ticket, measures: {revenue: sum(amount)}}
    """)
    project.load()
    assert rows(project.cube().slice(item="a > > c")) == [(2,)]
    assert "10100  1,234.567" in project.cube().slice(item="a > b > c").facts().to_text()


def test_members(sales):
    assert rows(sales.members("city", "AKR")) == [("East", "Ohio", "Akron")]
    assert rows(sales.slice(region="West").members("state")) == [("West", "Utah")]
    assert rows(sales.slice(category="Tools").members("month")) == [("2024-01",), ("2024-03",)]
    assert sales.members("city", limit=2).fetch().count == 5


def test_drilling_through(sales):
    bath = sales.slice(city="Bath")
    [fact] = bath.facts().to_arrow().to_pylist()
    assert (fact["product"], fact["amount"], fact["file"], fact["line"]) == (
        "Cheese",
        Decimal(40),
        "sales.csv",
        6,
    )
    assert str(fact["time"]) == "2024-02-12 23:00:00"
    assert bath.facts(source=True).to_arrow()["order"].to_pylist() == ["4"]


def test_whole_numbers_stay_whole_in_pandas(sales):
    frame = sales.by("region").to_pandas()
    assert list(frame) == ["region", "revenue", "units", "buyers", "price"]
    assert [str(kind) for kind in frame.dtypes[1:]] == ["float64", "int64", "int64", "float64"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda sales: sales.select("revenu"), "Did you mean 'revenue'"),
        (lambda sales: sales.select("revenue.ytdd"), "Did you mean 'ytd'"),
        (lambda sales: sales.select("revenue.yoy"), "needs a period"),
        (lambda sales: sales.select("revenue.rank.yoy").by("year"), "last suffix"),
        (lambda sales: sales.select("sum(nothing)"), "keeps no column"),
        (lambda sales: sales.select("(select 1)"), "neither a measure nor a formula"),
        (lambda sales: sales.select("version()"), "neither a measure nor a formula"),
        (lambda sales: sales.select("units as region").by("region"), "two columns"),
        (lambda sales: sales.select("units as n", "revenue as n"), "two columns"),
        (lambda sales: sales.select("region"), "It is a level"),
        (lambda sales: sales.select("amount"), "It is a column"),
        (lambda sales: sales.select("units,revenue"), "each measure on its own"),
        (lambda sales: sales.by("units"), "It is a measure"),
        (lambda sales: sales.by("region, year"), "each level on its own"),
        (lambda sales: sales.slice(region="East,West"), "repeat --where"),
        (lambda sales: sales.sort("units desc"), "KEY:desc"),
        (lambda sales: sales.select("target").by("day"), "kept by month"),
        (lambda sales: sales.select("target").slice(week="2024-W01"), "kept by month"),
        (lambda sales: sales.select("target").by("product"), "has no level 'product'"),
        (lambda sales: sales.select("target").slice(region="East"), "has no level 'region'"),
        (lambda sales: sales.by("market"), "levels region, state, city"),
        (lambda sales: sales.slice(month="2024-13"), "Write one as 2024-03"),
        (lambda sales: sales.slice(year="2024..2023"), "backwards"),
        (lambda sales: sales.having("revenue"), "not a condition"),
        (lambda sales: sales.top(3), "no members to rank"),
        (lambda sales: sales.by("state").top(0), "whole number from 1"),
        (lambda sales: sales.sort("state"), "not among the levels"),
        (lambda sales: sales.by("city").drill_down("market"), "finest level"),
        (lambda sales: sales.roll_up("product"), "rolled up fully"),
    ],
)
def test_refusals_name_the_cause(sales, ask, message):
    with pytest.raises(QueryError, match=message):
        ask(sales).fetch()


def test_a_column_that_takes_a_measures_name_changes_no_formula(sales):
    view = sales.slice(year=2023).select(
        "revenue / 10 as revenue", "price", "revenue * 2", half="revenue / 2"
    )
    assert rows(view) == [(3, 10, 60, 15)]
    assert rows(sales.slice(month="2024-02").select("target as budget", "attainment")) == [(45, 1)]


def test_a_column_that_takes_a_measures_name_is_what_rows_are_judged_by(sales):
    view = sales.by("region").select("-revenue as revenue", "revenue as units")
    east, west = ("East", -125.5, 125.5), ("West", -74.5, 74.5)
    assert rows(view.sort("-revenue")) == [west, east]
    assert rows(view.having("revenue > -100")) == [west]
    assert rows(view.top(1, other=False)) == rows(view.top(1, "revenue", other=False)) == [west]


def test_time_calculations_with_the_periods_across_a_pivot(sales):
    view = sales.slice(category="Food").select("revenue.last_year", "revenue.change")
    assert rows(view.pivot("region", "year", totals=False)) == [
        ("East", None, None, 10, 6),
        ("West", None, None, 20, -0.75),
    ]
    assert rows(view.pivot("region", "year"))[-1] == ("Total", None, None, 30, 1.5, None, None)
    rolling = sales.select("units.rolling_2").pivot(columns="year", totals=False)
    assert rows(rolling) == [(3, 20)]


def test_what_is_no_number_is_empty_as_data(run):
    words = ("query", "units", "sqrt(-units) as root", "--format")
    assert run(*words, "csv").out.splitlines() == ["units,root", "20,"]
    assert run(*words, "json").json == [{"units": 20, "root": None}]


def test_what_is_out_of_range_is_empty_and_never_on_top(sales):
    roots = sales.select(root="sqrt(units - 8)", log="ln(units - 5)", rows="sum(sqrt(units - 1))").by(
        "region"
    )
    assert roots.fetch().values[1] == ("West", None, None, None)
    assert roots.top(1, other=False).fetch().values[0][0] == "East"


def test_dates_and_text_are_refused_in_arithmetic(project):
    project.write("sales.csv", "day,buyer\n2023-01-01,a\n2024-01-01,b\n2024-01-03,b\n")
    project.model("""
        facts:
          sales:
            source: sales.csv
            time: day
            measures: {first: min(day), latest: max(day), buyers: count(distinct buyer)}
    """)
    project.load()
    for formula in (
        "latest.yoy",
        "latest.share",
        "(latest + 1).change",
        "latest / 2",
        "sum(buyer)",
        "avg(day)",
    ):
        with pytest.raises(QueryError, match=r"needs a number, and was given (a date|text)"):
            project.query(formula, by="year")
    assert project.query("(latest - first) * 2", "latest.rank", by="year")[1] == ("2024", timedelta(4), 1)


def test_members_and_facts_come_in_pages(sales):
    every = sales.members("product").fetch().values
    page = sales.members("product", limit=2, offset=3).fetch()
    assert (page.values, page.count) == (every[3:5], len(every))
    assert sales.facts(2, offset=5).fetch().values[0][-1] == sales.facts().fetch().values[5][-1]
    with pytest.raises(QueryError, match="not a count of rows"):
        sales.facts(2, offset=-1)


@pytest.mark.parametrize(
    "formula",
    [
        *(
            "count(distinct)",
            "quantile_cont(, amount, 0.5)",
            "quantile_cont(amount)",
            "quantile_cont(amount, 2)",
        ),
        *(
            "quantile_cont(amount, units)",
            "max(amount, units)",
            "0.5.5",
            "cast(units as nonsense)",
            "*",
            "max(*)",
        ),
        *("units + max(buyer)", "cast(max(buyer) as int)", "max(buyer) > 1"),
    ],
)
def test_a_damaged_formula_is_refused_in_plain_words(sales, formula):
    with pytest.raises(QueryError) as refusal:
        sales.select(formula).fetch(5)
    assert "Error:" not in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("formula", "problem"),
    [
        ("revenue + max(buyer)", "needs a number, and was given text"),
        ("(revenue > 1).yoy", "needs a number, and was given true or false"),
        ("case when units > 1 then 'many' else 0 end", "mixes text with a number"),
        ("sum(amount) filter (where buyer > 3)", "mixes text with a number"),
    ],
)
def test_a_formula_of_mixed_kinds_is_refused_before_it_runs(sales, formula, problem):
    with sales.open() as bound, pytest.raises(QueryError, match=problem):
        bound.cells({"year": bound.levels.find("year")}, {"value": formula})


def test_a_pivot_compares_rows_within_each_column(sales):
    ranks = sales.select("revenue.rank").pivot("state", "year", subtotals=False)
    assert rows(ranks) == [
        ("East", "Maine", None, 3, 3),
        ("East", "Ohio", 2, 1, 1),
        ("West", "Utah", 1, 2, 2),
        ("Total", None, None, None, None),
    ]
    shares = sales.select("units.share_of_parent").pivot("state", "year")
    assert rows(shares)[1:3] == [
        ("East", "Ohio", 1, 4 / 14, 5 / 15),
        ("East", "Total", 1 / 3, 14 / 17, 15 / 20),
    ]
    assert rows(shares)[-1] == ("Total", None, 1, 1, 1)
    leader = sales.select("units").having("revenue.rank = 1").pivot("state", "year", totals=False)
    assert rows(leader)[0] == ("East", "Ohio", 1, 4)
    assert rows(sales.select("revenue.rank").pivot(columns="year")) == [(2, 1, None)]


def test_the_rest_is_a_share_of_the_parent_that_it_was_ranked_in(sales):
    view = sales.select("units.share_of_parent").by("product").top(1, within="category")
    assert rows(view)[:2] == [("Food", "Cheese", 12 / 18), ("Food", "Other", 6 / 18)]


def test_the_first_rows_come_with_the_count_of_all(sales):
    view = sales.select("revenue").by("product").sort("-revenue")
    for limit in (0, 2, 9):
        first = view.fetch(limit)
        assert (first.values, first.count) == (rows(view)[:limit], 6)
    assert (view.top(2).fetch(1).count, view.slice(year=1999).fetch(1).count) == (3, 0)


def test_a_level_may_be_written_in_any_case(sales):
    assert sales.select("units").by("Region").slice(YEAR=2023).fetch().columns == ("region", "units")


def test_names_that_could_mean_two_things_are_refused(project):
    project.write("a.csv", "day,year,item,n\n2024-01-01,A,B,1\n2024-01-01,A,A > B,2\n2024-01-01,C,A > B,4\n")
    project.model("""
        dimensions: {wine: {levels: [year, item]}}
        facts:
          sales: {source: a.csv, time: day, dimensions: [wine], measures: {n: sum(n)}}
    """)
    project.load()
    with pytest.raises(QueryError, match="3 members of item are called 'A > B'"):
        project.total("n", item="A > B")
    assert project.total("n", item="C > A > B") == 4
    assert [project.total("n", wine__year="A", item=item) for item in ("B", "A > B")] == [1, 2]
    with pytest.raises(QueryError, match=r"'year' is ambiguous. Write (time|wine).year or (time|wine).year"):
        project.query("n", by="year")
    assert project.query("n", "n.ytd", by="time.year", time="2024") == [("2024", 7, 7)]


def test_a_rolling_window_that_starts_before_the_data_says_so(sales):
    rolling = sales.select("units.rolling_3").by("month")
    assert "rolling windows are incomplete" in rolling.pivot(columns="region").notes[0]
    assert not rolling.slice(year=2024).notes


def test_a_key_that_is_anothers_name_is_refused(project):
    project.write("a.csv", "id,number,aisle,n\n1,2,A,10\n2,7,A,20\n")
    project.model("""
        dimensions: {market: {levels: {store: {key: id, name: number}, aisle: aisle}}}
        facts:
          sales: {source: a.csv, dimensions: [market], measures: {n: sum(n)}}
    """)
    project.load()
    with pytest.raises(QueryError, match=r"2 \(1\); 7 \(2\).*as in 'key:1'"):
        project.total("n", store=2)
    assert [project.total("n", store=text) for text in ("key:2", "name:2", 1, 7)] == [20, 10, 10, 20]
    assert rows(project.cube().filtered([Filter("store", ("2",), keys_first=True)])) == [(20,)]
    assert [project.total("n", aisle=f"{store} > A") for store in ("key:2", "name:2")] == [20, 10]


def test_levels_whose_names_differ_only_in_case_are_namesakes(project):
    project.write("a.csv", "day,Year,Weekday,n\n2024-01-01,1999,Yes,1\n")
    project.model("""
        dimensions: {wine: {levels: [Year], attributes: [Weekday]}}
        facts:
          sales: {source: a.csv, time: day, dimensions: [wine], measures: {n: sum(n)}}
    """)
    project.load()
    with pytest.raises(QueryError, match="'year' is ambiguous"):
        project.query("n", by="year")
    both = ["wine.year", "time.year", "weekday", "time.weekday"]
    assert project.query("n", by=both) == [("1999", "2024", "Yes", "Monday", 1)]


def test_an_empty_extract_of_facts_keeps_its_types(sales):
    none, every = (
        each.facts().to_arrow().select(["city", "amount", "units"])
        for each in (sales.slice(year=1999), sales)
    )
    assert not len(none) and none.schema == every.schema
