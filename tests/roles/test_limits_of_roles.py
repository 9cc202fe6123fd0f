"""What a second warehouse cannot show: refusals, caches, aggregates, history, and roles that are wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import cubemine
from cubemine import mining
from cubemine.sql import Limit
from cubemine.sql.errors import EngineError, ModelError, QueryError, RoleError, StoppedError

MODEL = """
dimensions:
  market: {levels: [region, city]}
facts:
  sales:
    source: sales*.csv
    time: day
    dimensions: [market]
    measures: {revenue: sum(amount), cost: sum(cost), profit: revenue - cost}
"""


def total(cube, measure="revenue"):
    return cube.select(measure).fetch().values[0][0]


@pytest.fixture
def west(company):
    return company.cube("sales").as_role("west")


@pytest.fixture
def with_roles(project):
    """Load three sales under some roles, and return the receipt."""
    project.write(
        "sales.csv",
        "day,region,city,amount,cost\n2024-01-01,West,Provo,1,0\n2024-01-01,West,Salem,2,0\n2024-01-01,East,Salem,4,0\n",
    )

    def loaded(roles):
        project.model(f"{MODEL}roles: {roles}")
        return project.load()

    return loaded


def test_no_filters_of_a_miner_widen_a_role(west, alone):
    with west.slice(city="Provo").open() as bound:
        everything = bound.refiltered([]).cells({}, {"value": "revenue"})
        assert bound.engine.value(everything) == total(alone("west").cube("sales"))


@pytest.mark.parametrize(
    "table", ["meta.files", "meta.warehouse", "raw.fact_sales", "rejects", "fact_budget"]
)
def test_the_connection_finds_no_other_table(west, table):
    with west.open() as bound, pytest.raises(EngineError, match="does not exist"):
        bound.engine.rows(f"FROM {table}")


def test_the_star_tells_nothing_of_the_rest(company):
    text = company.cube("sales").as_role("clerk").star.to_json()
    assert [word for word in ("profit", "units", "budget", "finance", "West") if word in text] == []


def test_a_role_cannot_be_swapped_or_guessed(west, company):
    with pytest.raises(RoleError, match="already seen as role 'west'"):
        west.as_role("everyone")
    for name in ("West", "", None):
        with pytest.raises(RoleError):
            company.cube("sales").as_role(name)
    assert total(pickle.loads(pickle.dumps(west))) == total(west)


def test_an_unlimited_role_sees_all(company):
    everyone = cubemine.cube(company.warehouse, "sales", role="everyone")
    assert not everyone.is_limited
    assert everyone.facts(3, source=True).fetch() == company.cube("sales").facts(3, source=True).fetch()


@pytest.mark.parametrize(
    "formula", ["sum(profit)", "max(quantity)", "count(*) filter (where profit > 0)", "max(__line)"]
)
def test_formulas_cannot_reach_hidden_columns(company, formula):
    with pytest.raises(QueryError, match="keeps no column") as refusal:
        total(company.cube("sales").as_role("finance"), formula)
    assert "Did you mean" not in str(refusal.value)


def test_a_formula_is_not_tried_on_hidden_rows(company, west):
    """Its error would quote the row."""
    with company.cube("sales").open() as bound:
        buyer = bound.engine.value("SELECT max(buyer) FROM fact_sales WHERE buyer LIKE 'C5_'")
    formula = f"sum(case when buyer = '{buyer}' then cast(ticket as int) else 1 end)"
    with pytest.raises(QueryError, match="Could not convert"):
        company.cube("sales").select(formula).by("city", "product").fetch()
    assert west.select(formula).by("city", "product").fetch().values


def test_drill_through_hides_columns_and_source_cells(company):
    finance = company.cube("sales").as_role("finance")
    assert finance.facts(1).fetch().columns[-3:] == ("customer", "buyer", "amount")
    with pytest.raises(RoleError, match="own cells"):
        finance.facts(source=True)


def test_why_tells_neither_hidden_units_nor_a_file(company):
    def why(role):
        return mining.why(
            cubemine.cube(company.warehouse, "sales", role=role), "revenue", "2024-04", "2024-05"
        )

    whole, limited = why("everyone"), why("finance")
    assert whole.findings.price_volume_mix and "sales.csv, line" in whole.summary
    assert not limited.findings.price_volume_mix
    assert "A single row of 9,000" in limited.summary and "sales.csv" not in limited.summary


def test_a_shared_fact_is_seen_whole_and_one_without_the_level_not_at_all(company, west):
    planner = company.cube("sales").as_role("planner")
    assert (total(planner, "target"), total(planner)) == (7000, total(west))
    grocer = company.cube("sales").as_role("grocer")
    assert (total(grocer, "target"), list(grocer.star.facts)) == (1000, ["sales", "budget"])


@pytest.mark.parametrize("role", ["west", "recent", "clerk", "grocer"])
def test_aggregates_serve_a_role_and_give_what_its_facts_do(company, role):
    cube = company.cube("sales").as_role(role).select("revenue")
    for view in (cube, cube.by("year", "product"), cube.by("week"), cube.by("month", "city")):
        assert "Reads the aggregate" in view.explain()
        assert view.fetch() == view.without_aggregates().fetch()


def test_the_sql_names_nothing_hidden(company, alone):
    def explained(cube):
        return cube.select("revenue.yoy", "orders").by("year", "city").without_aggregates().explain()

    clerk = company.cube("sales").as_role("clerk")
    assert explained(clerk) == explained(alone("clerk").cube("sales"))
    assert explained(clerk.slice(city="Provo")) == explained(clerk.dice(city=["Ogden", "Provo"]))


def test_names_come_from_rows_that_are_seen(project):
    project.write("people.csv", "id,name,since\na,Ann,2023-01-01\na,Hidden,2024-01-01\n")
    project.write(
        "sales.csv",
        "day,id,brand,label,sku,title\n2023-05-02,a,B,Brand,1,Tea\n2023-05-01,a,B,Old,1,Old\n"
        "2023-05-03,a,B,,2,\n2024-05-01,a,B,Hidden,1,Hidden\n2024-05-01,a,B,Hidden,2,Hidden\n",
    )
    project.model("""
        dimensions:
          people: {source: people.csv, key: id, history: since, levels: {person: {key: id, name: name}}}
          product: {levels: {brand: {key: brand, name: label}, product: {key: sku, name: title}}}
        facts:
          sales:
            source: sales.csv
            time: day
            dimensions: {people: id, product: null}
            measures: {n: count(*)}
        roles: {early: {where: {year: 2023}}}
    """)
    project.load()
    early = project.cube().as_role("early")
    for _ in range(2):
        assert early.by("person", "product").fetch().values == [
            ("Ann", "Brand", "2", 1),
            ("Ann", "Brand", "Tea", 2),
        ]
        assert "Hidden" not in early.facts().to_text()
        assert (len(early.members("product", "hid")), total(early.slice(product="Tea"), "n")) == (0, 2)
        early.warehouse.release()
    assert project.cube().by("person", "brand").fetch().values == [("Hidden", "Hidden", 5)]


def test_roles_share_no_cache_across_threads_and_pauses(company):
    def answer(role):
        cube = cubemine.cube(company.warehouse, "sales", role=role)
        return total(cube.slice(city="Provo")), total(cube), len(cube.members("city"))

    roles = ["everyone", "west", "grocer", "recent"]
    expected = list(map(answer, roles))
    assert len(set(expected)) == len(roles)
    company.cube("sales").warehouse.release()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answer, roles * 3)) == expected * 3


def test_a_request_cancelled_while_a_role_is_set_up_leaves_no_half(with_roles, project, monkeypatch):
    with_roles("{west: {where: {region: West}}}")
    sales = project.cube()
    with monkeypatch.context() as patch, Limit(None) as limit, pytest.raises(StoppedError):
        patch.setattr("cubemine.cubes.roles.schema.with_ranges", lambda _, fact, *__: limit.cancel() or fact)
        sales.as_role("west")
    assert total(sales.as_role("west")) == 3


def test_a_limited_role_cannot_save(with_roles, project):
    with_roles("{west: {where: {region: West}}, boss: {}}")
    for view in (project.cube().as_role("west"), project.cube().as_role("west").pivot("city")):
        with pytest.raises(RoleError, match="saving"):
            cubemine.save(view, "mine", project.warehouse)
    assert project.cli("cluster", "city", "--role", "west", "--save", "mine").code == 1
    assert project.cli("query", "--role", "boss", "--save", "all").code == 0
    assert list(cubemine.status(project.warehouse).results) == ["all"]


def test_saved_clusters_are_no_level_for_a_limited_role(with_roles, project):
    with_roles("{west: {where: {region: West}}}")
    assert project.cli("cluster", "city", "--on", "revenue", "-k", "2", "--save", "tier").code == 0
    assert project.cli("query", "--by", "tier").code == 0
    assert "has no level 'tier'" in project.cli("query", "--by", "tier", "--role", "west").err
    assert "tier" not in project.cli("describe", "--role", "west").out


def test_changed_roles_rebuild_nothing_and_bind_open_cubes(with_roles, project):
    with_roles("{team: {}}")
    team = project.cube().as_role("team")
    assert total(team) == 7
    receipt = with_roles("{team: {where: {region: East}}}")
    assert not receipt.facts["sales"].rebuilt and not receipt.dimensions
    assert total(team) == 4 and team.is_limited
    with_roles("{}")
    with pytest.raises(RoleError, match="no role 'team'"):
        total(team)


@pytest.mark.parametrize(
    ("role", "error", "hint"),
    [
        ("where: {region: Eats}", "member of market.region", "Did you mean 'East'"),
        ("exclude: {region: [West, Eats]}", "not loaded", "Did you mean 'East'"),
        ("where: {city: Salem}", "shares its name", "East > Salem"),
        ("where: {regoin: West}", "no level 'regoin'", "Did you mean 'region'"),
        ("measures: [costs]", "no measure 'costs'", "Did you mean 'cost'"),
        ("measures: [revenue, profit]", "all that 'profit' shows", "made of sales.cost"),
        ("where: {region: West}, shared: [sale]", "no cube 'sale'", "Did you mean 'sales'"),
        ("where: {weekday: Monday}", "recurs", None),
    ],
)
def test_a_wrong_role_sees_nothing_and_only_the_receipt_has_hints(with_roles, project, role, error, hint):
    (note,) = with_roles(f"{{team: {{{role}}}}}").notes
    run = project.cli("query", "--role", "team")
    assert (run.code, run.out) == (1, "")
    assert "sees nothing" in run.err and error in run.err
    assert "Eats" not in run.err
    assert not hint or (hint in note and hint not in run.err)


def test_a_role_works_once_its_member_arrives(with_roles, project):
    assert with_roles("{north: {where: {region: North}}}").notes
    project.write("sales2.csv", "day,region,city,amount,cost\n2024-01-02,North,Fargo,8,0\n")
    assert not project.load().notes
    assert total(project.cube().as_role("north")) == 8


def test_a_role_without_rows_gets_empty_answers(with_roles, project):
    with_roles("{late: {where: {year: 2030}}}")
    late = project.cube().as_role("late")
    assert (total(late), len(late.members("city")), late.select("revenue.yoy").by("year").fetch().values) == (
        None,
        0,
        [],
    )
    assert project.cli("forecast", "revenue", "--role", "late").code == 1


@pytest.mark.parametrize(
    "role", ["", "{where: }", "{where: {}}", "{measures: []}", "{where: {region: }}", "{were: {a: b}}"]
)
def test_blank_or_unknown_settings_are_refused(with_roles, role):
    with pytest.raises(ModelError, match="line"):
        with_roles(f"{{team: {role}}}")


def test_a_member_that_moved_out_is_seen_as_it_was(project):
    project.write("people.csv", "id,region,since\na,West,2023-01-01\na,East,2024-01-01\nb,West,2023-01-01\n")
    project.write("sales.csv", "day,id,amount\n2023-05-01,a,1\n2024-05-01,a,20\n2024-05-01,b,5\n")
    project.model("""
        dimensions:
          people: {source: people.csv, key: id, history: since, levels: {region: region, person: id}}
        facts:
          sales: {source: sales.csv, time: day, dimensions: {people: id}, measures: {revenue: sum(amount)}}
        roles: {west: {where: {region: West}}}
    """)
    project.load()
    west = project.cube().as_role("west")
    assert west.by("person").fetch().values == [("West", "a", 1), ("West", "b", 5)]
    assert [row[:2] for row in mining.cluster(west, "person", k=2).fetch().values] == [
        ("West", "a"),
        ("West", "b"),
    ]


def test_a_dimension_in_two_uses_must_be_named_by_its_use(project):
    project.write("stores.csv", "id,region\n1,West\n2,East\n3,North\n")
    project.write("moves.csv", "a,b,n\n1,2,1\n2,1,2\n3,3,4\n")
    project.model("""
        dimensions:
          market: {source: stores.csv, key: id, levels: [region, id]}
        facts:
          moves:
            source: moves.csv
            dimensions: {origin: {dimension: market, column: a}, goal: {dimension: market, column: b}}
            measures: {units: sum(n)}
          stock: {source: moves.csv, dimensions: {market: a}, measures: {held: sum(n)}}
          bills:
            source: moves.csv
            dimensions: {payer: {dimension: market, column: b}}
            measures: {due: sum(n)}
        roles: {vague: {where: {region: West}}, sender: {where: {origin.region: West}}}
    """)
    assert "origin.region or goal.region" in project.load().notes[-1]
    sender = project.cube("moves").as_role("sender")
    assert (list(sender.star.facts), total(project.cube("stock").as_role("sender"), "held")) == (
        ["moves", "stock"],
        1,
    )
    assert sender.by("goal.region").fetch().values == [("East", 1)]
    assert sender.members("goal.region").fetch().values == [("East",), ("West",)]


def test_odd_rows_show_no_hidden_column_file_or_line(company):
    found = mining.outliers(company.cube("sales").as_role("clerk"), "rows").fetch()
    assert found.values
    assert not {"file", "line", "quantity", "profit"} & set(found.columns)
    assert not any(word in str(found.values) for word in ("East", "quantity", "profit", ".csv"))
