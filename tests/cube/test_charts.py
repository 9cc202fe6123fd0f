"""Charts and notebook tables, on the eight sales of conftest.py and on made-up rows."""

import json
import random
import subprocess
import sys
from datetime import date, timedelta
from xml.etree import ElementTree

import pytest
import vl_convert

from cubemine import mining
from cubemine.cubes.charts import view_chart
from cubemine.cubes.levels import Level
from cubemine.cubes.results import Rows
from cubemine.sql.errors import QueryError
from cubemine.warehouse.periods import Calendar

AWKWARD = ['a.b[0]\\"', "</script><b>", "__proto__", "constructor", "'+datum.x+'"]
DAY = Level("time", "time", "day", "day")


def level(name):
    return Level(name, name, name, name)


def chart_of(levels, values, measures=("n",)):
    columns = (*(each.field for each in levels), *measures)
    return view_chart(Calendar(), levels, Rows(columns, values, len(values)))


def drawn_texts(spec):
    """Every piece of text in the picture, as Vega itself draws it."""
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
    return {"".join(node.itertext()) for node in svg.iterfind(".//{*}text")}


def test_the_levels_choose_the_chart(sales):
    revenue = sales.select("revenue")
    assert {"$200.00", "revenue"} <= drawn_texts(revenue.chart())
    assert {"East", "$125.50", "West", "$74.50"} <= drawn_texts(revenue.by("region").chart())
    lines = revenue.by("month", "region").chart()
    assert lines["mark"]["type"] == "line"
    assert {"East", "West", "2023-01", "2024-01"} <= drawn_texts(lines)
    heat = revenue.pivot("category", "region").chart()
    assert {(cell["down"], cell["across"]): cell["value"] for cell in heat["data"]["values"]} == {
        ("Food", "East"): 80,
        ("Food", "West"): 25,
        ("Tools", "East"): 45.5,
        ("Tools", "West"): 49.5,
    }


def test_periods_keep_their_distance_and_an_unfinished_one_is_named(sales):
    months = [point["period"] for point in sales.select("units").by("month").chart()["data"]["values"]]
    assert [month - months[0] for month in months] == [0, 1, 12, 13, 14]
    assert sales.by("year").chart()["title"]["subtitle"] == "2024 is loaded only up to 2024-03-31"


def test_other_among_periods_and_no_rows_can_be_drawn(sales):
    assert "Other" in drawn_texts(sales.select("units").by("month").top(2).chart())
    assert "No rows" in drawn_texts(sales.slice(year=1999).by("city").chart())
    with pytest.raises(QueryError, match="nothing to plot"):
        sales.members("city").plot()


def test_large_results_are_bounded_and_say_so():
    bars = chart_of([level("item")], [(f"item {n}", n * 37 % 1000) for n in range(1000)])
    assert [bar["value_1"] for bar in bars["data"]["values"]] == list(range(999, 969, -1))
    assert bars["title"]["subtitle"] == "The 30 largest of 1,000 rows"
    worst_first = chart_of([level("item")], [(f"item {n}", n) for n in range(1000)])
    assert [bar["value_1"] for bar in worst_first["data"]["values"]] == list(range(30))
    days = [str(date(2020, 1, 1) + timedelta(n)) for n in range(400)]
    panels = chart_of([DAY, level("item")], [(day, f"item {n}", n) for day in days for n in range(40)])
    assert "facet" in panels and len(panels["data"]["values"]) <= 6000
    assert panels["title"]["subtitle"] == "The 15 largest of 40 series"
    heat = chart_of([level("a"), level("b")], [(str(a), str(b), a * b) for a in range(50) for b in range(50)])
    assert len(heat["data"]["values"]) == 30 * 24


def test_namesakes_stay_apart():
    state = level("state")
    city = Level("state", "state", "city", "city", state)
    rows = [("Maine", "Portland", 1), ("Oregon", "Portland", 2), ("Oregon", "Portland", 3)]
    labels = [bar["label"] for bar in chart_of([state, city], rows)["data"]["values"]]
    assert labels == ["Portland (Maine)", "Portland (Oregon)", "Portland (Oregon) (2)"]


@pytest.mark.parametrize("kind", ["bars", "lines", "panels", "heat"])
def test_users_text_stays_text(kind):
    names = AWKWARD + [f"more {n}" for n in range(5)] * (kind == "panels")
    if kind == "bars":
        spec = chart_of([level("a.b")], [(name, 1, 2) for name in names], AWKWARD[:2])
    else:
        first = level("x") if kind == "heat" else DAY
        rows = [(day, name, 1, 2) for day in ("2024-01-01", "2024-01-02") for name in names]
        spec = chart_of([first, level("a[0]")], rows, AWKWARD[:2])
    assert set(names) <= drawn_texts(spec)


def test_no_member_ends_a_script(tmp_path):
    result = mining.itemsets([["</script><b>", "x"]], min_count=1)
    result.save_chart(tmp_path / "chart.html")
    page = (tmp_path / "chart.html").read_text()
    assert "</script><b>" not in page and "<script src" not in page
    assert "</script><b>" not in result.plot()._repr_mimebundle_()["text/html"]
    assert "<b>" not in result._repr_html_()


def test_every_kind_is_valid_for_altair(sales):
    for view in (
        sales,
        sales.by("city"),
        sales.select("units", "units.previous").by("month"),
        sales.pivot("city", "weekday"),
    ):
        assert view.plot().to_dict()["title"] == view.chart()["title"]


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<svg"), ("a.PDF", b"%PDF")])
def test_the_command_draws_beside_its_rows(run, project, name, start):
    assert (
        run("query", "revenue", "--by", "region", "--format", "json", "--plot", name).json[0]["region"]
        == "East"
    )
    assert (project.folder / name).read_bytes().startswith(start)


def test_bad_places_for_a_chart_are_refused(run):
    assert (run("query", "units", "--plot", "a.gif").code, run("query", "units", "--plot", "a.gif").out) == (
        1,
        "",
    )
    assert "Cannot write" in run("query", "units", "--plot", "missing/a.json").err
    assert run("query", "units", "--plot", "a.json", "--output", "a.json").code == 2


def test_a_specification_needs_neither_altair_nor_pandas(shop_project):
    script = (
        "import sys, cubemine; cubemine.cube(sys.argv[1], 'sales').by('month').chart();"
        "print({'altair', 'pandas', 'vl_convert'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, shop_project.warehouse], text=True)
        == "set()\n"
    )


def test_a_pivot_in_a_notebook(sales):
    table = ElementTree.fromstring(
        f"<div>{sales.select('revenue', 'units').pivot('state', 'year')._repr_html_()}</div>"
    )
    lines = [[(cell.text, cell.get("colspan")) for cell in line] for line in table.iterfind(".//tr")]
    assert lines[0] == [(None, "2"), ("2023", "2"), ("2024", "2"), ("Total", "2")]
    assert [[text for text, _ in line[:2]] for line in lines[2:5]] == [
        ["East", "Maine"],
        [None, "Ohio"],
        [None, "Total"],
    ]
    assert lines[-1][-2][0] == "$200.00"


def test_basket_results_draw_their_own_figures():
    def bars(result):
        return {
            bar["label"]: bar["value"] for bar in json.loads(json.dumps(result.chart()))["data"]["values"]
        }

    baskets = [["a", "b"], ["a", "b"], ["a"], ["c"]]
    assert bars(mining.itemsets(baskets, min_count=2)) == {"a": 0.75, "b": 0.5, "a + b": 0.5}
    many = mining.rules([list("abcde")] * 2 + [["f"]], min_count=2).chart()
    assert many["mark"]["type"] == "circle" and "confidence" in drawn_texts(many)


def test_any_view_or_table_gives_a_chart_that_json_can_hold(sales):
    rng = random.Random(0)
    levels = [
        "year",
        "month",
        "week",
        "weekday",
        "hour",
        "shipping.month",
        "category",
        "product",
        "city",
        "channel",
    ]
    measures = ["revenue", "units", "price", "buyers.rank", "revenue.share", "units - 3", "units > 3"]
    results = [sales.describe(), sales.facts(), sales.facts(source=True)]
    for _ in range(15):
        down, across = (rng.sample(levels, rng.randint(0, most)) for most in (3, 1))
        view = sales.select(rng.sample(measures, rng.randint(1, 7))).by(down)
        results += [
            view,
            view.pivot(columns=across) if across not in (["category"], down) and len(down) == 1 else view,
        ]
        results += [view.top(2, "units")] * bool(down)
    for result in results:
        assert json.loads(json.dumps(result.chart(), allow_nan=False))["data"]["values"]


def test_the_rest_is_grey_and_off_a_heat_maps_scale(sales):
    chart = sales.select("revenue").by("product").top(2).pivot(columns="region").chart()
    assert {each["value"] for each in chart["data"]["values"] if each["is_other"]} == {85.5, 9}
    assert chart["layer"][0]["encoding"]["color"]["scale"]["domain"] == [0, 45.5]
