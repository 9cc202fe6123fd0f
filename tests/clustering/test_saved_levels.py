"""A saved clustering as a level of the cube, through loads, undo and changes of the model."""

import shutil

import pyarrow as pa
import pytest
from support import Project

import cubemine
from cubemine import QueryError, mining
from cubemine.warehouse.access import Warehouse

MODEL = """
    dimensions:
      buyer: {source: buyers.csv, key: id, levels: {city: city, customer: name}, history: since}
      product: {levels: [category, product]}
    facts:
      sales:
        source: sales*.csv
        time: day
        dimensions: {buyer: buyer, product: null}
        columns: {net: amount}
        measures: {revenue: sum(net), orders: count(*)}
      returns:
        source: returns.csv
        time: day
        dimensions: {buyer: buyer}
        measures: {refunds: sum(amount)}
"""
HEADER = "day,buyer,category,product,amount\n"
HIGH, LOW = "1: high revenue", "2: low revenue"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.model(MODEL)
    buyers = [
        "1,Ann,Akron,2020-01-01",
        "1,Ann,Reno,2024-02-01",
        "2,Bo,Reno,2020-01-01",
        "3,Cy,Reno,2020-01-01",
    ]
    project.write("buyers.csv", "\n".join(["id,name,city,since", *buyers, "4,Di,Reno,2020-01-01"]))
    sales = ["2024-01-05,1,Food,Tea,50", "2024-02-05,1,Food,Jam,52", "2024-02-05,2,Toys,Top,10"]
    sales += ["2024-03-05,3,Food,Tea,100", "2024-03-05,4,Toys,Tea,12", "2024-03-06,,Food,Tea,7"]
    project.write("sales1.csv", HEADER + "\n".join(sales))
    project.write("returns.csv", "day,buyer,amount\n2024-03-09,1,5\n2024-03-09,2,1")
    project.load()
    Warehouse.at(project.warehouse).release()
    return project.folder


@pytest.fixture(scope="module")
def with_tier(tmp_path_factory, loaded):
    project = Project(shutil.copytree(loaded, tmp_path_factory.mktemp("tiered"), dirs_exist_ok=True))
    cubemine.save(
        mining.cluster(project.cube("sales"), "customer", on="revenue", k=2), "tier", project.model_path
    )
    Warehouse.at(project.warehouse).release()
    return project.folder


@pytest.fixture
def tiered(project, with_tier):
    """A copy of the shop in which customers are saved as `tier`."""
    shutil.copytree(with_tier, project.folder, dirs_exist_ok=True)
    return project


def save(shop, *words, name="tier"):
    run = shop.cli(
        "cluster", *(words or ["customer"]), "--cube", "sales", "--on", "revenue", "-k", 2, "--save", name
    )
    assert run.code == 0, run.err


def tiers(shop, measure="revenue", **where):
    return dict(shop.query(measure, by="tier", cube="sales", **where))


def load(shop, name, *lines):
    shop.write(name, HEADER + "\n".join(lines))
    return shop.load()


def test_the_cube_groups_slices_drills_and_mines_by_it(tiered):
    sales = tiered.cube("sales")

    assert tiers(tiered) == {"": 7, HIGH: 202, LOW: 22}
    assert tiers(tiered, "refunds") == {HIGH: 5, LOW: 1}
    assert tiered.cli("query", "revenue", "--where", "tier=2", "--format", "json").json == [{"revenue": 22}]
    assert tiered.query("revenue", by="category", cube="sales", tier=HIGH) == [("Food", 202)]
    assert sales.select("revenue").drill_into(tier=2).fetch().values == [
        ("Reno", "Bo", 10),
        ("Reno", "Di", 12),
    ]
    assert sales.members("tier").fetch().values == [("", ""), (HIGH, "1"), (LOW, "2")]
    assert len(mining.cluster(sales.slice(tier=1), "product", on="revenue", k=2)) == 2


def test_each_load_assigns_new_members_and_undo_takes_that_back(shop):
    save(shop, "customer", "--method", "divisive")

    load(shop, "sales2.csv", "2024-04-01,5,Food,Tea,11", "2024-04-01,2,Food,Tea,500")
    after_one = tiers(shop)
    receipt = load(shop, "sales3.csv", "2024-05-01,5,Food,Tea,90")

    # Those who were clustered stay where they are. A newcomer goes by all that it has bought so far.
    assert after_one == {"": 7, HIGH: 202, LOW: 533}
    assert tiers(shop) == {"": 7, HIGH: 303, LOW: 522}
    assert "The saved level 'tier' is up to date." in receipt.notes
    assert shop.cli("undo").code == 0
    assert tiers(shop) == after_one
    cubemine.undo(shop.model_path)
    assert tiers(shop) == {"": 7, HIGH: 202, LOW: 22}


def test_it_outlives_changes_of_the_model(shop):
    save(shop, "customer", "--linkage", "ward")
    before = tiers(shop)

    shop.model(MODEL.replace("city: city, ", "").replace("[category, product]", "[product]"))
    shop.load()
    assert tiers(shop) == before

    shop.model(MODEL.replace("customer: name", "client: name"))
    assert "'tier' is set aside" in " ".join(shop.load().notes)
    with pytest.raises(QueryError, match="no level 'tier'"):
        tiers(shop)

    shop.model(MODEL.replace("revenue:", "takings:"))
    receipt = load(shop, "sales2.csv", "2024-04-01,5,Food,Tea,11")
    assert "assigning them failed" in " ".join(receipt.notes)
    assert tiers(shop, "takings") == before | {"": 18}

    shop.model(MODEL)
    shop.load()
    assert tiers(shop) == before | {LOW: 33}


def test_members_of_one_name_periods_and_fact_rows(shop):
    save(shop, "product", name="shelf")
    save(shop, "month", name="season")
    save(shop, "rows", name="size")
    load(shop, "sales2.csv", "2024-04-01,2,Toys,Tea,99")
    shop.write("sales1.csv", (shop.folder / "sales1.csv").read_text().replace("Top,10", "Top,80"))
    shop.load()

    def groups(level):
        return [(name[0], value) for name, value in shop.query("revenue", by=level, cube="sales")]

    assert groups("shelf") == [("1", 157), ("2", 243)]
    assert groups("season") == [("1", 218), ("2", 182)]
    # The centres are 67.3 and 9.7, and rows go by them whichever load they came in.
    assert groups("size") == [("1", 381), ("2", 19)]


def test_totals_are_right_where_aggregates_exist(project):
    project.model("""
        facts:
          sales:
            source: sales*.csv
            time: day
            customer: who
            measures: {revenue: sum(amount)}
            aggregates: [[month, customer], [month]]
    """)
    lines = [f"2024-{1 + n % 12:02}-{1 + n % 28:02},c{n % 7},{n % 7 * 10 + n % 3}" for n in range(3000)]
    project.write("sales.csv", "\n".join(["day,who,amount", *lines]))
    project.load()
    found = mining.cluster(project.cube(), "customer", k=3)
    cubemine.save(found, "tier", project.model_path)

    tier = dict(found.fetch().values)
    expected = {
        n: sum(int(line.split(",")[2]) for line in lines if tier[line.split(",")[1]] == n) for n in (1, 2, 3)
    }
    assert project.cube().star.fact("sales").aggregates
    assert {int(name[0]): value for name, value in project.query("revenue", by="tier")} == expected


def test_saving_again_replaces_it_and_forget_removes_it(tiered):
    save(tiered, "category")
    assert tiers(tiered) == {HIGH: 209, LOW: 22}

    assert tiered.cli("forget", "tier").code == 0
    load(tiered, "sales2.csv", "2024-04-01,5,Food,Tea,11")

    assert "no level 'tier'" in tiered.cli("query", "revenue", "--by", "tier").err
    assert "Nothing is saved as 'tier'" in tiered.cli("forget", "tier").err
    assert not cubemine.status(tiered.model_path).results


def test_another_result_cannot_take_a_levels_name_and_is_forgotten_alone(tiered):
    run = tiered.cli("query", "revenue", "--save", "Tier")
    assert (run.code, "is a saved level" in run.err) == (1, True)
    assert len(mining.cluster(mining.StoredTable(tiered.warehouse, "result_tier"), on="cluster", k=1)) == 4

    cubemine.save(tiered.cube("sales").select("revenue"), "total", tiered.model_path)
    cubemine.forget("total", tiered.model_path)
    assert list(cubemine.status(tiered.model_path).results) == ["tier"]
    assert tiers(tiered) == {"": 7, HIGH: 202, LOW: 22}


def test_forgetting_a_jobs_result_says_that_it_returns(shop):
    shop.model(MODEL + "    mining: {total: query revenue}")
    shop.load()

    assert "next load makes it again" in cubemine.forget("total", shop.model_path)
    assert not cubemine.status(shop.model_path).results
    shop.load()
    assert cubemine.status(shop.model_path).results == {"total": "current"}


def test_a_model_outlasts_a_result_of_its_name(shop):
    rows = pa.table({"x": range(40), "y": range(40)})
    cubemine.save(mining.train(rows, target="y", on="x", method="linear", folds=2), "guess", shop.model_path)
    assert shop.cli("query", "revenue", "--save", "guess").code == 0

    assert "The model guess stays" in shop.cli("forget", "guess").err
    assert len(mining.saved_models(shop.model_path)) == 1
    assert shop.cli("forget", "Guess").code == 0
    assert not len(mining.saved_models(shop.model_path))


def test_what_cannot_be_saved_is_refused_and_changes_nothing(tiered):
    cases = [
        (["customer", "--save", "City"], "the model uses the name"),
        (["customer", "--save", "a__b"], "cannot name"),
        (["customer", "--where", "tier=1", "--save", "tier"], "another name"),
        (["customer", "--save", "rows"], "would hide"),
        (["hour", "--save", "shift"], "cannot become a level"),
    ]

    for words, message in cases:
        run = tiered.cli("cluster", *words, "--cube", "sales")
        assert (run.code, message in run.err) == (1, True), run.err

    assert tiers(tiered) == {"": 7, HIGH: 202, LOW: 22}


@pytest.mark.parametrize(
    ("on", "old", "new", "changed"),
    [
        ("revenue", "sum(net)", "sum(net * 100)", "revenue"),
        ("revenue / orders", "net: amount", "net: amount * 100", "revenue / orders"),
        ("share:product", "[category, product]", "[product]", "product"),
        ("revenue", "sum(net)", "sum(NET), most: max(amount * 2)", None),
    ],
)
def test_new_members_are_never_assigned_on_another_scale(shop, on, old, new, changed):
    cubemine.save(mining.cluster(shop.cube("sales"), "customer", on=on, k=2), "tier", shop.model_path)

    shop.model(MODEL.replace(old, new))
    notes = " ".join(load(shop, "sales2.csv", "2024-04-01,5,Food,Tea,11.125").notes)

    assert (f"The definition of {changed} has changed" if changed else "is up to date") in notes
    assert tiers(shop, "orders")[""] == (2 if changed else 1)


def test_a_result_is_saved_where_it_came_from_and_as_stale_after_a_load(shop, monkeypatch, tmp_path_factory):
    sales = shop.cube("sales")
    early = mining.movement(sales, "customer", every="week", k=1)
    load(shop, "sales2.csv", "2024-04-01,2,Food,Tea,500")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))

    parts = {
        "early": early,
        "moves": early.transitions,
        "now": early.summary,
        "means": early.segments.summary,
    }
    for name, part in parts.items():
        cubemine.save(part, name)
    cubemine.save(mining.forecast(sales, "revenue").details, "late")
    cubemine.save(sales.select("revenue"), "view")

    assert cubemine.status(shop.model_path).results == {
        **dict.fromkeys(parts, "stale"),
        "late": "current",
        "view": "current",
    }


def test_a_command_saves_as_stale_what_a_load_has_overtaken(shop, monkeypatch):
    def overtaken(*arguments, **options):
        found = mining.movement(*arguments, **options)
        load(shop, "sales2.csv", "2024-04-01,2,Food,Tea,500")
        return found.coming_from(None)

    monkeypatch.setattr("cubemine.cli.movement.movement", overtaken)
    assert shop.cli("movement", "customer", "--cube=sales", "--every=week", "-k1", "--save=moves").code == 0
    assert cubemine.status(shop.model_path).results == {"moves": "stale"}


def test_a_limited_role_cannot_save_what_it_has_mined(shop):
    shop.model(MODEL + "    roles: {reno: {where: {city: Reno}}, admin: {}}")
    shop.load()
    reno, admin = (mining.forecast(shop.cube("sales").as_role(role), "revenue") for role in ("reno", "admin"))

    for result in reno, reno.details:
        with pytest.raises(cubemine.RoleError, match="saving"):
            cubemine.save(result, "outlook", shop.model_path)
    cubemine.save(admin, "whole")
    assert list(cubemine.status(shop.model_path).results) == ["whole"]


def test_clusters_from_before_a_load_are_not_saved(shop):
    sales = shop.cube("sales")
    found = mining.cluster(sales, "customer", on="revenue", k=2)
    shop.load()
    cubemine.save(found, "tier", shop.model_path)
    cubemine.save(found, "again", shop.model_path)
    load(shop, "sales2.csv", "2024-04-01,2,Food,Tea,500")

    with pytest.raises(QueryError, match="Cluster again"):
        cubemine.save(found, "late", shop.model_path)
    cubemine.save(mining.cluster(sales, "customer", on="revenue", k=2), "late", shop.model_path)
