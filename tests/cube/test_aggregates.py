"""Aggregates are used where they are exact, and refreshed for just what changed."""

import logging

import pytest

MODEL = """
    dimensions:
      product: {source: products.csv, key: id, levels: [category, product]}
    facts:
      sales:
        source: sales*.csv
        time: date
        key: line
        dimensions: [product]
        aggregates: [[week], [month, category, orders]]
        measures: {sold: sum(amount), orders: count(distinct "order"), middle: median(amount)}
"""
HEADER = "line,order,date,id,amount\n"


@pytest.fixture
def cube(project):
    project.write("products.csv", "id,category,product\n1,Food,Bread\n2,Tools,Saw\n")
    project.write(
        "sales1.csv",
        HEADER + "1,1,2024-01-02,1,100\n2,2,2024-01-31,1,1\n3,3,2024-02-01,1,2\n4,3,2024-02-01,2,4\n",
    )
    project.model(MODEL)
    project.load()
    return project.cube()


def tables_read(view):
    lines = view.explain().splitlines()
    return {word for line in lines if line.startswith("--") for word in line.split() if "_sales" in word}


def test_a_week_across_two_months(cube):
    by_month = cube.select("sold").by("month").slice(week="2024-W05")
    assert by_month.fetch().values == [("2024-01", 1), ("2024-02", 6)]
    assert tables_read(cube.select("sold").by("week")) == {"agg_sales__1"}
    assert tables_read(cube.select("sold").by("month")) == {"agg_sales__2"}


def test_whole_periods_come_from_an_aggregate_and_the_rest_from_the_facts(cube):
    view = cube.select("sold").by("category").slice(day="2024-01-30..")
    assert view.fetch().values == [("Food", 3), ("Tools", 4)]
    assert tables_read(view) == {"agg_sales__2", "fact_sales"}


def test_the_facts_are_read_for_a_median_and_on_request(cube):
    assert tables_read(cube.select("middle")) == tables_read(cube.without_aggregates()) == {"fact_sales"}


def test_counts_of_orders_add_up_over_time_but_not_over_products(cube):
    assert tables_read(cube.select("orders").by("category")) == {"agg_sales__2"}
    assert tables_read(cube.select("orders").slice(category="Food")) == {"agg_sales__2"}
    assert cube.select("orders").fetch().values == [(3,)]
    assert cube.select("orders").dice(category=["Food", "Tools"]).fetch().values == [(3,)]


def test_a_saved_level_is_reached_through_the_level_that_it_groups(project, cube):
    project.write("products.csv", "id,category,product\n3,Food,Jam\n4,Toys,Top\n")
    project.write("sales2.csv", HEADER + "5,4,2024-02-01,3,8\n6,3,2024-02-01,4,16\n")
    project.load()
    assert project.cli("cluster", "category", "--on", "sold", "-k", "2", "--save", "size").code == 0
    view = cube.select("sold", "orders").by("size")
    assert sorted(row[1:] for row in view.fetch().values) == [(20, 1), (111, 4)]
    assert tables_read(view.select("sold")) == {"agg_sales__2"}
    name = view.sort("sold").fetch().values[0][0]
    assert project.query("sold", by="month", size=name) == [("2024-02", 20)]


def test_an_old_sale_corrected_refreshes_only_its_periods(project, cube, caplog):
    project.write("sales2.csv", HEADER + "1,1,2024-01-02,1,70\n")
    with caplog.at_level(logging.DEBUG, "cubemine.sql"):
        project.load()
    assert project.query("sold", by="month") == [("2024-01", 71), ("2024-02", 6)]
    [deletion] = [text for text in caplog.messages if 'DELETE FROM "agg_sales__2"' in text]
    assert "DATE '2024-01-01' AND DATE '2024-01-31'" in deletion


def test_a_new_name_refreshes_nothing_and_a_new_parent_everything(project, cube, caplog):
    project.write("products.csv", "id,category,product\n1,Food,Loaf\n")
    with caplog.at_level(logging.DEBUG, "cubemine.sql"):
        project.load()
    assert not [text for text in caplog.messages if '"agg_sales' in text and "UPDATE meta" not in text]
    project.write("products.csv", "id,category,product\n1,Tools,Loaf\n")
    project.load()
    assert project.query("sold", "orders", by="category") == [("Tools", 107, 3)]


def test_sums_that_outgrow_64_bits(project, cube):
    project.write("sales2.csv", HEADER + "".join(f"{n},9,2024-02-02,2,{9 * 10**17}\n" for n in range(5, 25)))
    project.load()
    assert project.total("sold") == 18 * 10**18 + 107


def test_turning_aggregates_off_drops_them(project, cube):
    project.model(MODEL + "    aggregates: false")
    project.load()
    with cube.open() as bound:
        assert not [name for name in bound.engine.column("SHOW TABLES") if name.startswith("agg_")]
    assert project.total("sold") == 107
