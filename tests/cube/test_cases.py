"""Small cases, worked by hand, that other tools get wrong."""

from decimal import Decimal

import pytest

from cubemine import CubemineError, QueryError

MODEL = """
dimensions:
  market: {levels: [country, state, city]}
facts:
  sales:
    source: sales*.csv
    time: date
    dimensions: [market]
    measures:
      revenue: sum(amount)
      average: avg(amount)
      middle: median(amount)
      lines: count(*)
      customers: count(distinct customer)
      stock: {sql: sum(amount), over_time: last}
"""


def load(project, *rows, settings=""):
    """Each row is a date and an amount, then perhaps a customer, a country, a state and a city."""
    lines = [",".join(map(str, (*row, *("a", "US", "Ohio", "Akron")[len(row) - 2 :]))) for row in rows]
    project.write("sales.csv", "\n".join(["date,amount,customer,country,state,city", *lines, ""]))
    project.model(MODEL + settings)
    project.load()
    return project.cube()


def test_an_average_is_not_an_average_of_averages(project):
    load(project, ("2024-01-01", 10), ("2024-01-01", 20), ("2024-01-02", 60))
    assert project.query("average", by="month") == [("2024-01", 30)]


def test_a_median_between_two_decimals_is_not_rounded(project):
    load(project, ("2024-01-01", "1.01"), ("2024-01-01", "1.02"))
    assert project.total("middle") == pytest.approx(1.015)


def test_distinct_counts_in_subtotals_and_other(project):
    days = ["2024-01-01", "2024-01-01", "2024-01-02", "2024-01-02"]
    cube = load(
        project, *((day, 1, name) for day, name in zip(days, "abbc", strict=True)), ("2024-02-01", 9, "a")
    )
    assert cube.select("customers").by("month", "day").pivot().fetch().values == [
        ("2024-01", "2024-01-01", 2),
        ("2024-01", "2024-01-02", 2),
        ("2024-01", "Total", 3),
        ("2024-02", "2024-02-01", 1),
        ("2024-02", "Total", 1),
        ("Total", None, 3),
    ]
    top = cube.select("revenue", "customers").by("day").top(1)
    assert top.fetch().values == [("2024-02-01", 9, 1), ("Other", 4, 3)]


def test_a_country_without_states_counts_at_state_level(project):
    load(project, ("2024-01-01", 5, "a", "Monaco", "", "Monte Carlo"), ("2024-01-01", 7))
    assert project.query("revenue", by="state") == [("Monaco", "", 5), ("US", "Ohio", 7)]
    assert project.total("revenue", state=None) == 5


def test_the_last_days_of_a_year_may_be_in_week_one(project):
    load(project, ("2024-12-30", 1))
    assert project.query("revenue", by=["year", "week"]) == [("2024", "2025-W01", 1)]


def test_previous_for_april_is_all_of_march(project):
    load(project, ("2024-03-01", 1), ("2024-03-31", 2), ("2024-04-10", 6))
    assert project.query("revenue.previous", "revenue.change", by="month", month="2024-04") == [
        ("2024-04", 3, 1)
    ]
    assert project.total("revenue.previous", month="2024-04") == 3


def test_last_year_is_empty_where_it_had_no_rows(project):
    load(project, ("2023-01-15", 1), ("2023-03-15", 3), ("2024-02-15", 20), ("2024-03-31", 30))
    assert project.query(
        "revenue.last_year", "lines.last_year", "customers.last_year", by="month", year=2024
    ) == [
        ("2024-01", 1, 1, 1),
        ("2024-02", None, None, None),
        ("2024-03", 3, 1, 1),
    ]


def test_suffixes_look_beyond_the_filter(project):
    load(project, ("2023-01-01", 5), ("2023-02-01", 10), ("2024-01-01", 10), ("2024-02-29", 15))
    assert project.query("revenue.yoy", "revenue.ytd", by=["year", "quarter", "month"], month="2024-02") == [
        ("2024", "2024-Q1", "2024-02", 0.5, 25)
    ]
    assert project.query("revenue.ytd.last_year", "revenue.rolling_13", month="2024-02") == [(15, 35)]


def test_an_unfinished_year_is_compared_like_for_like(project):
    load(project, ("2023-01-01", 40), ("2023-06-30", 60), ("2023-07-01", 900), ("2024-06-30", 150))
    run = project.cli("query", "revenue.yoy", "--by", "year", "--where", "year=2024", "--format", "json")
    assert run.json == [{"year": "2024", "revenue.yoy": 0.5}]
    assert "compared with last year up to 2023-06-30" in run.err


def test_a_balance_takes_the_last_loaded_date(project):
    cube = load(project, ("2024-01-15", 8), ("2024-01-31", 10), ("2024-02-28", 7))
    assert project.query("stock", by="month") == [("2024-01", 10), ("2024-02", 7)]
    assert project.query("stock", "revenue", by="quarter") == [("2024-Q1", 7, 25)]
    assert project.query("stock", "stock.previous", "stock.ytd", month="2024-02") == [(7, 10, 7)]
    with cube.open() as bound:
        assert bound.engine.rows(bound.cells({}, {"left": "stock"})) == [(7,)]


def test_a_balance_leaves_out_what_was_gone_by_the_closing_date(project):
    load(project, ("2024-01-15", 8, "a", "UK"), ("2024-01-31", 10))
    assert project.query("stock", "lines", by="country") == [("UK", None, 1), ("US", 10, 1)]
    assert project.total("stock", country="UK") is None


def test_ambiguous_and_misspelled_members(project):
    states = ["Illinois", "Missouri", "Ohio", "Oregon"]
    rows = [("2024-01-01", n, "a", "US", state, "Springfield") for n, state in enumerate(states, 1)]
    load(project, *rows, ("2024-01-01", 9, "a", "US", "Washington", "Seattle"))
    with pytest.raises(QueryError, match=".*".join(states)):
        project.total("revenue", city="Springfield")
    with pytest.raises(QueryError, match="Did you mean 'Seattle'"):
        project.total("revenue", city="seatle")
    assert project.total("revenue", city="Springfield", state="Ohio") == 3
    assert project.total("revenue", city=["Ohio > Springfield", "US > Oregon > Springfield"]) == 7


def test_a_moment_counts_in_the_calendars_zone(project):
    load(project, ("2024-03-31T23:15:00Z", 1), settings="calendar: {time_zone: Europe/Amsterdam}")
    assert project.query("revenue", by=["month", "weekday", "hour"]) == [("2024-04", "Monday", "01", 1)]


def test_facts_side_by_side_are_not_multiplied(project):
    project.write("sales.csv", "product,region,amount\nA,West,10\nA,West,20\nB,,5\n")
    project.write("returns.csv", "product,region,amount\nA,West,1\nA,West,2\nA,West,3\nC,,2.005\n")
    project.model("""
        dimensions: {product: {levels: [product]}, market: {levels: [region]}}
        facts:
          sales: {source: sales.csv, dimensions: [product, market], measures: {sold: sum(amount)}}
          returns: {source: returns.csv, dimensions: [product, market], measures: {returned: sum(amount)}}
    """)
    project.load()
    back = Decimal("2.005")
    assert project.query("sold", "returns.returned", "sold - returned", by="product", cube="sales") == [
        ("A", 30, 6, 24),
        ("B", 5, None, 5),
        ("C", None, back, -back),
    ]
    run = project.cli("query", "sold", "returned", "--by", "region", "--where", "region=", "--format", "json")
    assert run.json == [{"region": "", "sold": 5, "returned": 2.005}]


def test_a_models_formula_names_another_facts_measure_alone(project):
    project.write("rows.csv", "date,sold,back\n2023-12-31,10,1\n2024-12-31,20,5\n")
    model = """
        facts:
          sales: {source: rows.csv, time: date, measures: {revenue: sum(sold)}}
          returns:
            source: rows.csv
            time: date
            measures: {refund: sum(back), rate: refund / revenue, growth: Revenue.ytd.yoy}
    """
    project.model(model)
    project.load()
    assert project.query("rate", "growth", cube="returns", year=2024) == [(0.25, 1)]
    project.model(model + "      plan: {source: rows.csv, measures: {revenue: sum(back)}}")
    with pytest.raises(CubemineError, match=r"Write sales\.revenue or plan\.revenue"):
        project.load()


def test_a_pivot_keeps_a_member_whose_balance_was_gone_by_the_end(project):
    sales = load(project, ("2024-01-31", 8, "a", "CA"), ("2024-01-31", 3), ("2024-02-29", 7))
    stock = sales.select("stock")
    gone, left = ("CA", 8, None, None), ("US", 3, 7, 7)
    assert stock.pivot("country", "month").fetch().values == [gone, left, ("Total", 11, 7, 7)]
    for order in ("-country", "stock"):
        assert stock.sort(order).pivot("country", "month").fetch().values[:2] == [left, gone]
