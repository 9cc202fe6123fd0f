"""Cubes, plain tables and files, from Python and from the command line."""

import random
from collections import defaultdict

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from basket_oracles import all_rules, count_itemsets, found_itemsets, found_rules, in_order, of_kind
from support import Project, public_data

from cubemine import QueryError, mining

MODEL = """
dimensions:
  product:
    levels: {category: category, product: {key: sku, name: name}}
  market:
    levels: {region: region}
  buyer:
    levels: {customer: {key: card, name: holder}}
facts:
  sales:
    source: sales.csv
    time: day
    dimensions: [product, market, buyer]
    basket: [region, receipt]
    customer: card
    quantity: units
    measures: {revenue: sum(price), lines: count(*)}
"""
HEADER = "receipt,day,region,card,holder,category,sku,name,units,price\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng, rows = random.Random(0), []
    for receipt in range(120):
        card = rng.randrange(8)
        start = [
            receipt // 2,
            f"2024-01-{rng.randint(1, 28):02}",
            ["East", "West"][receipt % 2],
            f"C{card}",
            f"H{card % 7}",
        ]
        for sku in rng.choices(range(7), k=rng.randint(1, 5)):
            rows.append([*start, f"K{sku % 3}", sku, f"p{sku}", rng.choice([1, 1, 1, 2, 0, -1]), sku + 1])
    lines = pd.DataFrame(rows, columns=HEADER.strip().split(","))
    project = Project(tmp_path_factory.mktemp("shop"))
    project.model(MODEL)
    project.write("sales.csv", lines.to_csv(index=False))
    project.load()
    return project, lines


def baskets_of(lines, *columns):
    baskets = defaultdict(list)
    for column in columns:
        for (*basket, item), units in lines.groupby(["region", "receipt", column])["units"].sum().items():
            if units > 0:
                baskets[tuple(basket)].append(item)
    return baskets


@pytest.mark.parametrize(("level", "column"), [("product", "name"), ("category", "category")])
def test_a_slice_at_any_level_with_returns_netted(shop, level, column):
    project, lines = shop
    baskets = baskets_of(lines[lines["region"] == "West"], column).values()

    found = mining.itemsets(project.cube().slice(region="West"), level=level, min_count=2)

    assert found_itemsets(found) == in_order(count_itemsets(baskets, 2))
    assert all(support == count / len(baskets) for _, count, support in found.fetch().values)


def test_several_levels_each_with_its_own_support(shop):
    project, lines = shop
    needs = {"product": 4, "category": 25}
    counts = count_itemsets(baskets_of(lines, "name", "category").values())

    def qualifies(items, count):
        own = {item: needs["category" if item[0] == "K" else "product"] for item in items}
        trivial = any(f"K{int(item[1]) % 3}" in items for item in items if item[0] == "p")
        return (
            not trivial and count >= min(own.values()) and all(counts[item,] >= own[item] for item in items)
        )

    expected = {items: count for items, count in counts.items() if qualifies(items, count)}
    for kind in ("frequent", "closed", "maximal"):
        found = mining.itemsets(project.cube(), list(needs), min_count=needs, kind=kind)
        assert found_itemsets(found) == in_order(of_kind(expected, kind))
    rules = found_rules(mining.rules(project.cube(), list(needs), min_count=needs))
    assert {rule: row["confidence"] for rule, row in rules.items()} == {
        rule: both / left for rule, (both, left, _) in all_rules(expected, counts).items()
    }


def test_attributes_join_in_as_items(shop):
    project, lines = shop
    weekdays = pd.to_datetime(lines.groupby(["region", "receipt"])["day"].first()).dt.day_name()
    baskets = [
        [*items, f"region={key[0]}", f"weekday={weekdays[key]}"]
        for key, items in baskets_of(lines, "name").items()
    ]
    expected = {items: n for items, n in count_itemsets(baskets, 3).items() if items[0][0] == "p"}

    found = mining.itemsets(project.cube(), "product", attributes=["region", "weekday"], min_count=3)

    assert found_itemsets(found) == in_order(expected)


def test_the_commands_give_the_documented_fields(shop, project):
    def run(*words):
        return project.cli(*words, "--model", shop[0].model_path, "--format", "json")

    assert list(run("itemsets", "--level", "product", "--min-support", "0.1").json[0]) == [
        "items",
        "count",
        "support",
    ]
    rule = run("rules", "--level", "category", "--min-confidence", "0.3", "--where", "region=West").json[0]
    assert list(rule)[:6] == ["antecedent", "consequent", "count", "support", "confidence", "lift"]
    assert rule["revenue"] > 0
    assert list(run("next", "--basket", "p1", "--basket", "2", "--top", "3").json[0]) == [
        "item",
        "score",
        "reason",
    ]
    assert run("next", "--customer", "C3").json == run("next", "--customer", "H3").json
    assert "2 customers are called 'H0': C0, C7" in run("next", "--customer", "H0").err
    assert run("sequences", "--min-count", "8", "--within", "14", "--max-length", "2").json[0]["count"] == 8
    by_level = run(
        "itemsets",
        "--level",
        "product",
        "--level",
        "category",
        "--min-count",
        "999",
        "--min-count",
        "category=30",
    )
    assert {item[0] for row in by_level.json for item in row["items"]} == {"K"}
    assert (run("itemsets", "--min-support", "5").code, run("itemsets", "--level", "prodcut").code) == (2, 1)


def test_returns_missing_baskets_and_shared_names(project):
    project.model(MODEL)
    rows = [
        (1, "K", 1, "A", 1),
        (1, "K", 2, "B", 1),
        (1, "K", 2, "B", -1),
        (2, "K", 1, "A", -1),
        ("", "K", 2, "B", 1),
        (1, "K", 4, "D", ""),
        (3, "K", 1, "A", 1),
    ]
    lines = [
        f"{receipt},2024-01-01,East,18287.0,H,{group},{sku},{name},{units},1\n"
        for receipt, group, sku, name, units in rows
    ]
    project.write("sales.csv", HEADER + "".join(lines) + "3,2024-01-01,East,18287.0,H,K,3.0,A,1,1\n")
    project.load()
    found = mining.itemsets(project.cube(), "product", min_count=1)
    assert found.fetch().values == [(["A (1)"], 2, 1.0), (["A (3)"], 1, 0.5), (["A (1)", "A (3)"], 1, 0.5)]
    assert found.notes == tuple(
        f"1 row was left out for having no {what}." for what in ("basket", "quantity")
    )
    assert mining.next_items(project.cube(), basket="A (3)").fetch().values[0][0] == "A (1)"
    # An id may be typed as an export spells it.
    assert mining.next_items(project.cube(), basket="3.0").fetch().values[0][0] == "A (1)"
    assert len(mining.next_items(project.cube(), customer="18287.0")) == 2
    with pytest.raises(QueryError, match=r"2 items are called 'A'.*A \(1\); A \(3\)"):
        mining.next_items(project.cube(), basket="A")


def test_a_product_that_changed_category_stays_one_item(project):
    project.model("""
        dimensions:
          product: {source: products.csv, key: id, history: since, levels: {kind: category, product: name}}
        facts:
          sales: {source: sales.csv, time: day, dimensions: {product: id}, basket: receipt,
                  measures: {n: count(*)}}
    """)
    project.write("products.csv", "id,name,category,since\n1,Tea,Old,2024-01-01\n1,Tea,New,2024-02-01\n")
    project.write("sales.csv", "receipt,day,id\n1,2024-01-15,1\n2,2024-02-15,1\n")
    project.load()
    assert found_itemsets(mining.itemsets(project.cube(), min_count=1)) == [(("Tea",), 2)]
    with pytest.raises(QueryError, match="has no customer"):
        mining.sequences(project.cube())


def test_every_kind_of_plain_source_gives_the_same_itemsets(project):
    frame = pd.DataFrame(
        {"order": [1.0, 1.0, 2.0, 2.0, None], "sku": ["012", "café, noir", "012", None, "12"]}
    )
    frame.to_parquet(project.folder / "lines[1].parquet")
    frame.to_csv(project.folder / "lines.csv", index=False)
    with duckdb.connect(project.folder / "plain.duckdb") as connection:
        connection.from_df(frame).create("my lines")
    project.write("baskets.csv", '012,"café, noir"\n\n012,\n'.encode("cp1252"))
    tables = [frame, pa.table(frame), "lines[1].parquet", "lines.csv", "plain.duckdb"]
    sources = [mining.Transactions(each, basket="order", item="sku") for each in tables]

    for source in [*sources, "baskets.csv", frame.set_axis(["basket", "item"], axis="columns")]:
        found = mining.itemsets(source, min_count=1).fetch().values
        assert found == [(["012"], 2, 1.0), (["café, noir"], 1, 0.5), (["012", "café, noir"], 1, 0.5)]
    words = "--file", "lines.csv", "--basket-column", "order", "--level", "sku", "--format", "json"
    assert project.cli("itemsets", *words).json == [
        {"items": ["012", "café, noir"], "count": 1, "support": 0.5}
    ]


def test_a_table_is_read_as_a_load_reads_it(project):
    rows = ["1;Café;13.01.2024;1,5", "1;Tea;13.01.2024;2", "1;Tea;13.01.2024;-2", "2;Tea;02.02.2024;1"]
    text = "\r\n".join(["Till report", "", "Basket;ITEM;Time;Quantity", *rows])
    project.write("lines.csv", text.encode("cp1252"))

    found = mining.itemsets("lines.csv", attributes="month", min_count=1, min_length=2)

    assert found_itemsets(found) == [(("Café", "month=2024-01"), 1), (("Tea", "month=2024-02"), 1)]


def test_a_table_is_never_taken_for_one_basket_a_line(project):
    project.write("lines.csv", "Order,Product\n1,Tea\n1,Jam\n2,Tea\n")
    project.write("baskets.csv", 'Tea;"Jam, plum"  \nTea;Jam, plum;Bun\n')

    assert "--basket-column" in project.cli("itemsets", "--file", "lines.csv").err
    assert found_itemsets(mining.itemsets("baskets.csv", min_count=2))[-1] == (("Jam, plum", "Tea"), 2)


ORDERS = "".join(f"{n // 2},{'Tea' if n % 2 else 'Jam'}\n" for n in range(24))


@pytest.mark.parametrize(
    "text",
    [
        f"Till report\n\norder,sku\n{ORDERS}",
        f"order,sku\n{ORDERS}Total,24\n",
        f"order,sku\n{ORDERS}12,Jam, plum\n",
        f"order,sku\n{ORDERS}" * 2,
        f"order,sku\n{ORDERS}".replace("\n", ",\n"),
        pd.DataFrame({"order": ["A", "B"], "sku": "Tea"}).to_csv(),
        "day,sku\n2024-01-02,Tea\n2024-01-03,Jam\n",
    ],
    ids=["title", "total", "broken row", "two headers", "closing commas", "index", "dates"],
)
def test_an_untidy_table_is_not_taken_for_baskets_either(project, text):
    project.write("lines.csv", text)
    with pytest.raises(QueryError, match=r"--basket-column|line 26"):
        mining.itemsets("lines.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Tea,Jam\n" * 2 + "Bun,Egg\n" * 12,
        "POST,DOT\n" + "22423\n22423,85123A\n20725,22423,84879\n" * 4,
        "Caviar,Rum,\n" + "Tea,Jam,Bun\nTea,,\n" * 6,
    ],
    ids=["pairs", "codes", "padded"],
)
def test_a_first_basket_of_rare_items_is_no_header(project, text):
    project.write("baskets.csv", text)
    _, count, support = mining.itemsets("baskets.csv", top=1).fetch().values[0]
    assert count / support == pytest.approx(text.count("\n"))


def test_json_is_never_cut_into_baskets(project):
    project.write("lines.json", '{"basket": 1, "item": "Tea"}\n{"basket": 2, "item": "Tea"}\n')
    assert found_itemsets(mining.itemsets("lines.json", min_count=1)) == [(("Tea",), 2)]


def test_a_column_that_cannot_be_read_matters_only_where_it_is_needed(project):
    project.write("lines.csv", "basket,item,customer,time\n1,Tea,Al,01/02/2024\n2,Jam,Al,03/02/2024\n")
    frame = pd.read_csv("lines.csv")

    for source, message in ("lines.csv", "01/02/2024"), (frame, "'01/02/2024', which is not a date"):
        assert len(mining.itemsets(source, min_count=1)) == 2
        with pytest.raises(QueryError, match=message):
            mining.sequences(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"order": [1], "item": ["a"]}), r"Transactions\(table, basket="),
        (pd.DataFrame({"basket": [1], "item": ["a"], "quantity": ["two"]}), "'two', which is not a number"),
        (["ab", "cd"], "a list of items for each basket"),
        (7, "Cannot take baskets from"),
        ("missing.txt", "no file"),
    ],
)
def test_unusable_sources_are_explained(source, message):
    with pytest.raises(QueryError, match=message):
        mining.itemsets(source, min_count=1)


def test_an_interruption_leaves_the_cube_usable(shop):
    def interrupt(doing, rows):
        if doing == "Counting pairs":
            raise KeyboardInterrupt

    cube = shop[0].cube()
    before = found_itemsets(mining.itemsets(cube, min_count=5))
    with pytest.raises(KeyboardInterrupt):
        mining.itemsets(cube, min_count=5, progress=interrupt)
    assert found_itemsets(mining.itemsets(cube, min_count=5)) == before


def test_superstore_matches_brute_force_and_has_no_findings(public):
    lines = pd.read_csv(public_data() / "superstore" / "utf8.csv")
    baskets = lines.groupby("Order ID")["Sub-Category"].agg(list)
    cube = public("superstore").cube()
    assert found_itemsets(mining.itemsets(cube, "subcategory", min_count=5)) == in_order(
        count_itemsets(baskets, 5)
    )
    assert not len(mining.rules(cube, "subcategory"))
