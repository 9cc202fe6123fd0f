"""Clustering the members of a cube, from Python and from the command line."""

import random

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from support import Project, public_data

from cubemine import mining
from cubemine.warehouse.access import Warehouse

MODEL = """
    dimensions:
      market: {levels: [state, city]}
    facts:
      sales:
        source: sales*.csv
        time: day
        dimensions: [market]
        customer: customer
        measures:
          revenue: sum(amount)
          orders: count(*)
          mean: avg(amount)
"""
HEADER = "day,state,city,customer,amount\n"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.model(MODEL)
    lines = [
        "2024-01-01,Ohio,Springfield,b,100",
        "2024-01-02,Ohio,Springfield,a,10",
        "2024-01-02,Illinois,Springfield,c,12",
        "2024-01-03,Ohio,Akron,d,104",
        "2024-01-03,Ohio,Akron,,9000",
        "2025-01-01,Ohio,Akron,a,500",
        "2026-01-01,Ohio,Akron,,1",
    ]
    project.write("sales.csv", HEADER + "\n".join(lines))
    project.load()
    Warehouse.at(project.warehouse).release()
    return project.folder


def test_as_data_there_is_one_row_per_member_of_the_slice(shop):
    words = ["cluster", "customer", "--on", "revenue", "-k", 2, "--where", "year=2024"]

    run = shop.cli(*words, "--format", "json")

    assert run.json == [
        {"customer": name, "cluster": n} for name, n in zip("abcd", (2, 1, 2, 1), strict=True)
    ]
    assert run.err == "Rows without a customer are left out.\n"
    assert shop.cli(*words, "--format", "csv").out == "customer,cluster\na,2\nb,1\nc,2\nd,1\n"


def test_empty_is_a_member_at_other_levels(project):
    project.model(MODEL)
    project.write(
        "sales.csv", HEADER + "2024-01-01,,Paris,a,90\n2024-01-01,Ohio,,a,1\n2024-01-01,Utah,Provo,a,2"
    )
    project.load()

    run = project.cli("cluster", "state", "--on", "revenue", "-k", 2, "--format", "csv")

    assert (run.out, run.err) == ("state,cluster\n,1\nOhio,2\nUtah,2\n", "")


def test_the_table_is_a_summary_in_original_units(shop):
    run = shop.cli("cluster", "customer", "--on", "revenue", "-k", 2, "--where", "year=2024")

    first, second = (line.split() for line in run.out.splitlines()[2:4])
    assert (first[:3], first[4:]) == (["1", "2", "102.00"], ["high", "revenue"])
    assert (second[:3], second[4:]) == (["2", "2", "11.00"], ["low", "revenue"])
    assert "1: b, d\n2: a, c" in run.out
    assert "well separated" in run.out


def test_a_summary_of_many_members_is_the_same_without_their_rows(project):
    frame = pd.DataFrame({"name": [f"c{n}" for n in range(99)], "spend": [1, 2, 30] * 33})
    frame.to_parquet("many.parquet")

    run = project.cli("cluster", "many.parquet", "--key", "name", "-k", 2)

    assert run.out == mining.cluster(frame, "name", k=2).to_text() + "\n"


def test_members_come_with_their_paths_and_periods_are_members_too(shop):
    cities = mining.cluster(shop.cube(), "city", on=["revenue"], k=2)
    years = mining.cluster(shop.cube().select("orders"), "year", k=2)

    assert cities.fetch().values == [
        ("Illinois", "Springfield", 2),
        ("Ohio", "Akron", 1),
        ("Ohio", "Springfield", 2),
    ]
    assert years.fetch().values == [("2024", 1), ("2025", 2), ("2026", 2)]
    weekdays = mining.cluster(shop.cube(), "weekday", on="orders", k=2).to_arrow()["weekday"]
    assert [name[:3] for name in weekdays.to_pylist()] == ["Mon", "Tue", "Wed", "Thu"]


def test_derived_measures_describe_members_and_a_result_can_be_saved(shop):
    words = ["cluster", "customer", "--on", "revenue.share", "-k", 2, "--where", "year=2024"]

    run = shop.cli(*words, "--save", "segments")

    assert run.code == 0, run.err
    with shop.cube().open() as bound:
        saved = bound.engine.rows("SELECT customer, cluster FROM result_segments ORDER BY ALL")
    assert saved == [("a", 2), ("b", 1), ("c", 2), ("d", 1)]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["custmer"], 1, "Did you mean 'customer'"),
        (["customer", "--on", "revenu"], 1, "Did you mean 'revenue'"),
        (["customer", "--where", "year=2026"], 1, "No fact in this slice has a customer"),
        (["customer", "-k", "0"], 2, "above zero"),
        (["customer", "--seed", "x"], 2, "--seed"),
        (["customer", "--chart", "map", "--plot", "x.svg"], 2, "one of: scatter, heatmap"),
        ([], 2, "name a level"),
    ],
)
def test_a_bad_question_is_refused(shop, words, code, message):
    run = shop.cli("cluster", *words)

    assert (run.code, run.out) == (code, "")
    assert message in run.err


def test_threads_and_the_order_of_loading_change_nothing(tmp_path, monkeypatch):
    rng = random.Random(0)
    files = [
        [
            f"{year}-01-01,Ohio,Akron,c{rng.randrange(30_000)},{rng.randrange(9999) / 100}"
            for _ in range(25_000)
        ]
        for year in (2023, 2024)
    ]
    answers = []
    for threads, step in (("1", 1), ("2", -1)):
        monkeypatch.setenv("CUBEMINE_THREADS", threads)
        project = Project(tmp_path / threads)
        project.model(MODEL)
        # Each load gives codes to its own new members, so the two warehouses code them differently.
        for number, lines in enumerate(files[::step]):
            project.write(f"sales{number}.csv", HEADER + "\n".join(lines[::step]))
            project.load()
        answers.append(mining.cluster(project.cube(), "customer", on=["revenue", "mean"], k=9).to_arrow())
        Warehouse.at(project.warehouse).release()

    assert len(answers[0]) > 20_000
    assert answers[0].equals(answers[1])


def test_a_customer_who_moved_is_still_one_member(project):
    project.model("""
        dimensions:
          buyer: {source: buyers.csv, key: id, levels: {city: city, customer: name}, history: since}
        facts:
          sales:
            source: sales.csv
            time: day
            dimensions: {buyer: id}
            measures: {revenue: sum(amount)}
    """)
    buyers = ["1,Acme,Akron,2020-01-01", "1,Acme,Reno,2024-06-01", "2,Acme,Reno,2020-01-01"]
    project.write("buyers.csv", "\n".join(["id,name,city,since", *buyers, "3,Zenith,Reno,2020-01-01"]))
    sales = ["2024-01-01,1,50", "2024-12-01,1,50", "2024-01-01,2,49", "2024-01-01,3,101"]
    project.write("sales.csv", "\n".join(["day,id,amount", *sales]))
    project.load()

    rows = mining.cluster(project.cube(), "customer", k=2).fetch()

    assert rows.columns == ("city", "customer", "customer_key", "cluster")
    assert rows.values == [("Reno", "Acme", "1", 1), ("Reno", "Acme", "2", 2), ("Reno", "Zenith", "3", 1)]


def test_superstore_customers_agree_with_pandas_and_scikit_learn(public):
    lines = pd.read_csv(public_data() / "superstore" / "utf8.csv")
    customers = lines.groupby("Customer ID").agg(units=("Quantity", "sum"), orders=("Order ID", "nunique"))
    scaled = pd.DataFrame(StandardScaler().fit_transform(customers), index=customers.index)

    result = mining.cluster(public("superstore").cube(), "customer", on=["units", "orders"], k=4)

    labels = result.to_pandas().set_index("customer_key")["cluster"]
    assert len(labels) == 793
    np.testing.assert_allclose(
        result.summary.to_pandas()[["units", "orders"]], customers.groupby(labels).mean()
    )
    inertia = np.square(scaled - scaled.groupby(labels).transform("mean")).to_numpy().sum()
    assert inertia <= 1.001 * KMeans(4, n_init=10, random_state=0).fit(scaled).inertia_
