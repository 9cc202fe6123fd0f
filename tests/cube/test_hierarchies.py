"""Several hierarchies, ragged and parent-child ones, and calendars."""

from datetime import date, timedelta

import pytest

from cubemine import LoadError, ModelError
from cubemine.warehouse.periods import Calendar

STAFF = """
    dimensions:
      staff: {source: staff.csv, key: id, parent: boss, levels: {employee: name}}
    facts:
      sales:
        source: sales.csv
        dimensions: {staff: id}
        aggregates: [[employee_2]]
        measures: {sold: sum(amount)}
"""
STORES = """
    dimensions:
      store:
        source: stores.csv
        key: id
        levels: [country, state, city, store]
        hierarchies: {formats: [size, banner, store]}
    facts:
      sales: {source: sales.csv, dimensions: [store], measures: {sold: sum(amount)}}
"""


@pytest.fixture
def stores(project):
    project.write(
        "stores.csv",
        """
        id,country,state,city,store,size,banner
        1,Israel,Israel,Haifa,One,large,Mega
        2,Israel,Israel,Tel Aviv,Two,small,Mini
        3,Vatican,Vatican,,Three,small,Mini
        4,US,Ohio,Akron,Four,small,Nano
        """,
    )
    project.write("sales.csv", "id,amount\n1,1\n2,2\n3,4\n4,8\n")
    project.model(STORES)
    project.load()
    return project.cube()


def test_a_second_hierarchy_ends_in_the_same_leaf(stores):
    banners = stores.drill_down("formats").drill_down("store")
    assert banners.fetch().values == [("large", "Mega", 1), ("small", "Mini", 6), ("small", "Nano", 8)]
    assert banners.drill_down("formats").levels == ("banner", "store")
    assert banners.drill_down("formats").roll_up("formats") == banners
    assert stores.by("country").slice(banner="Mini").fetch().values == [("Israel", 2), ("Vatican", 4)]


def test_drilling_into_a_ragged_branch_skips_its_gaps(stores):
    assert [row[-2] for row in stores.drill_into(country="Israel").fetch().values] == ["Haifa", "Tel Aviv"]
    assert [row[-2] for row in stores.drill_into(country="Vatican").fetch().values] == ["Three"]
    assert stores.drill_into(country="US").fetch().values == [("US", "Ohio", 8)]


def test_a_member_that_has_moved_is_offered_only_where_it_is(project, stores):
    project.write("stores.csv", "id,country,state,city,store,size,banner\n4,US,Iowa,Akron,Four,small,Nano\n")
    project.load()
    assert project.total("sold", city="Akron") == 8
    assert stores.slice(country="US").members("state").fetch().values == [("US", "Iowa")]


def test_parents_and_children(project):
    project.write("staff.csv", "id,name,boss\n1,A,\n2,B,1\n3,C,2\n4,D,1\n")
    project.write("sales.csv", "id,amount\n1,1\n2,2\n3,4\n4,8\n9,16\n")
    project.model(STAFF)
    project.load()
    assert project.query("sold", by="employee_2") == [
        ("", "", 16),
        ("A", "", 1),
        ("A", "B", 6),
        ("A", "D", 8),
    ]
    assert [project.total("sold", employee=name) for name in ("B", "B > *", "A > *")] == [2, 6, 15]

    project.write("staff.csv", "id,name,boss\n4,D,3\n9,E,0\n")
    project.load()
    assert project.query("sold", by="employee_2") == [("A", "", 1), ("A", "B", 14), ("E", "", 16)]
    assert project.total("sold", employee_4="D") == 8

    project.write("staff.csv", "id,name,boss\n1,A,3\n")
    with pytest.raises(LoadError, match="circle"):
        project.load()


def test_history_gives_a_member_several_paths_but_one_key(project):
    project.write("buyers.csv", "id,city,since\n1,Akron,2020-01-01\n1,Reno,2024-02-01\n")
    project.write("sales.csv", "date,id,amount\n2024-01-01,1,1\n2024-03-01,1,2\n")
    project.model("""
        dimensions: {buyer: {source: buyers.csv, key: id, history: since, levels: {city: city, buyer: id}}}
        facts: {sales: {source: sales.csv, time: date, dimensions: [buyer], measures: {sold: sum(amount)}}}
    """)
    project.load()
    assert project.query("sold", by="buyer") == [("Akron", "1", 1), ("Reno", "1", 2)]
    assert project.total("count(distinct buyer)") == 1


def test_the_retail_calendar():
    """The US retail year starts on the Sunday nearest 1 February. That of 2023 had 53 weeks."""
    calendar = Calendar(week_start=6, fiscal_year_start=2, fiscal_weeks="4-5-4")
    starts = [calendar.first_day("fiscal_year", year) for year in (2023, 2024, 2025)]
    assert starts == [date(2022, 1, 30), date(2023, 1, 29), date(2024, 2, 4)]
    spans = [calendar.span("fiscal_month", 2024 * 12 + month) for month in range(12)]
    assert [(last + 1 - first) / 7 for first, last in spans] == [4, 5, 4] * 3 + [4, 5, 5]
    assert calendar.label("fiscal_week", calendar.number("fiscal_week", date(2024, 2, 3))) == "FY2024-W53"


@pytest.mark.parametrize(
    "calendar",
    [Calendar(), Calendar(6, 7), Calendar(6, 2, None, "4-4-5"), Calendar(2, 1, None, "5-4-4", "last")],
)
def test_every_day_lies_in_the_period_that_its_label_names(calendar):
    days = [date(2019, 12, 1) + timedelta(days=count) for count in range(0, 2200, 3)]
    for level in calendar.levels:
        for day in days:
            number = calendar.parse(level, calendar.label(level, calendar.number(level, day)))
            assert calendar.first_day(level, number) <= day <= calendar.last_day(level, number)
        for outer in (outer for outer in calendar.levels if calendar.nests(level, outer)):
            pairs = {(calendar.number(level, day), calendar.number(outer, day)) for day in days}
            assert len(pairs) == len(dict(pairs))


def test_suffixes_on_a_retail_calendar(project):
    days = [date(2022, 1, 30) + timedelta(days=count) for count in range(7 * 105)]
    project.write("sales.csv", "date\n" + "".join(f"{day}\n" for day in days))
    project.model("""
        calendar: {week_start: sunday, fiscal_year_start: 2, fiscal_weeks: 4-5-4}
        facts:
          sales: {source: sales.csv, time: date, aggregates: [[fiscal_month]], measures: {days: count(*)}}
    """)
    project.load()
    measures = "days", "days.last_year", "days.previous", "days.qtd"
    assert project.query(*measures, by="fiscal_month", fiscal_month="FY2024-P12") == [
        ("FY2024-P12", 35, 28, 35, 98)
    ]
    assert project.query("days.last_year", "days.ytd", by="fiscal_week", fiscal_week="FY2024-W52..") == [
        ("FY2024-W52", 7, 364),
        ("FY2024-W53", None, 371),
    ]
    assert project.total("days", month="2023-03") == 31


def test_stray_dates_at_the_ends_of_time(project):
    project.write("sales.csv", "date\n2023-03-01\n2024-03-01\n2024-03-02\n9999-12-31\n")
    project.model(
        "facts: {sales: {source: sales.csv, time: date, aggregates: [[month]], measures: {n: count(*)}}}"
    )
    project.load()
    assert project.query("n.yoy", by="year") == [("2023", None), ("2024", 1), ("9999", None)]
    assert project.query("n", by="week", year=9999) == [("9999-W52", 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("measures: {n: {sql: count(*), format: pretty}}", "not a format"),
        ("measures: {n: count(*), m: n.yoyo}", "Did you mean 'yoy'"),
        ("measures: {n: count(*)}, aggregates: [[mnth]]", "Did you mean 'month'"),
        ("measures: {n: count(*)}, aggregates: [month]", "list of levels for each"),
    ],
)
def test_bad_settings(project, settings, message):
    project.write("sales.csv", "date\n2024-03-01\n")
    project.model(f"facts: {{sales: {{source: sales.csv, time: date, {settings}}}}}")
    with pytest.raises(ModelError, match=message):
        project.load()
