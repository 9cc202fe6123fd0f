"""The routes, their limits, and requests that are wrong."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from web_support import serving, where

from cubemine import mining

LINES = {"Accept": "application/x-ndjson"}


def test_the_catalogue_opens_on_the_latest_period(api, shop):
    (cube,) = api.get("/api/cubes").json()["cubes"]
    assert (cube["latest"], cube["rows"], cube["item_level"]) == ("2024", len(shop.sales), "product")
    assert cube["periods"]["month"] == sorted(set(shop.sales["month"]))


def test_a_query_filters_sorts_and_pages(api, shop):
    asked = {"measures": ["revenue"], "by": ["customer"], "sort": ["-revenue"], "limit": 3, "offset": 2}
    asked["where"] = [{"level": "year", "members": ["2022..2023"], "exclude": True}]
    asked["having"] = [{"measure": "units.last_year", "test": ">", "value": 20}]
    asked["where"] += where(year="2024")
    found = api.post("/api/query", json=asked).json()
    by_year = shop.sales.groupby(["year", "customer"])[["amount", "quantity"]].sum()
    kept = by_year.loc["2023"].query("quantity > 20").index
    expected = by_year.loc["2024"]["amount"].reindex(kept).sort_values(ascending=False, kind="stable")
    assert (found["rows"], found["count"]) == ([list(each) for each in expected[2:5].items()], len(expected))


def test_a_headline_has_its_change_and_trend(api, shop):
    found = api.post(
        "/api/headline", json={"measure": "revenue", "where": where(time="2024-03", city="Boston")}
    ).json()
    months = shop.sales.query("city == 'Boston'").groupby("month")["amount"].sum()
    assert found["value"] == months["2024-03"]
    assert found["change"]["fraction"] == pytest.approx(months["2024-03"] / months["2023-03"] - 1)
    assert {each["period"]: each["value"] for each in found["trend"]} == months["2022-04":"2024-03"].to_dict()


def test_a_headline_is_compared_only_with_days_that_are_loaded(api, shop):
    def change(period):
        return api.post("/api/headline", json={"measure": "revenue", "where": where(time=period)}).json()[
            "change"
        ]

    months = shop.sales.groupby("month")["amount"].sum()
    assert change("2022-05")["fraction"] == pytest.approx(months["2022-05"] / months["2022-04"] - 1)
    assert change("2022-07..2023-06") is None


def test_members_are_searched_and_facts_are_paged(api, shop):
    found = api.post("/api/members", json={"level": "city", "search": "SPRING"}).json()
    assert [row[1] for row in found["rows"]] == ["Massachusetts", "Zillinois"]
    page = api.post("/api/facts", json={"where": where(city="Boston"), "limit": 5, "offset": 20}).json()
    days = sorted(shop.sales.query("city == 'Boston'")["day"])
    assert ([row[0] for row in page["rows"]], page["count"]) == (days[20:25], len(days))


def test_mining_gives_what_python_does(api, shop):
    boston, asked = shop.cube().slice(city="Boston"), {"where": where(city="Boston")}
    forecast = mining.forecast(boston, "units")
    found = api.post("/api/forecast", json=asked | {"measure": "units"}).json()
    assert (found["words"], found["chart"]) == (list(forecast.paragraphs), forecast.chart())
    found = api.post("/api/why", json=asked | {"measure": "units", "before": "2023", "after": "2024"}).json()
    assert found["words"] == list(mining.why(boston, "units", "2023", "2024").paragraphs)
    assert api.post("/api/rules", json=asked).json()["table"]["rows"][0][:2] == [["Bread"], ["Butter"]]
    members = api.post("/api/clusters?format=csv", json=asked | {"level": "customer", "k": 2}).text
    assert len(members.splitlines()) - 1 == shop.sales.query("city == 'Boston'")["customer"].nunique()


@pytest.mark.parametrize(
    "formula",
    ["sum(cost)", "revenue + 1", "revenue as x", "(revenue).yoy", "revenue.yoy; --", "1", '"revenue"'],
)
def test_no_route_takes_a_formula(api, formula):
    requests = [
        ("query", {"measures": [formula]}),
        ("query", {"by": ["city"], "sort": [formula]}),
        ("query", {"having": [{"measure": formula, "test": ">", "value": 0}]}),
        ("pivot", {"measures": [formula]}),
        ("pivot", {"measures": ["revenue"], "sort": {"measure": formula}}),
        ("sql", {"measures": [formula]}),
        ("headline", {"measure": formula}),
        ("forecast", {"measure": formula}),
        ("why", {"measure": formula, "before": "2023", "after": "2024"}),
        ("clusters", {"level": "customer", "on": [formula]}),
    ]
    assert {api.post(f"/api/{route}", json=body).status_code for route, body in requests} == {400}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"measures": ["revnue"]}, 400, "Did you mean 'revenue'?"),
        ({"measures": ["revenue.yoyo"]}, 400, "Did you mean 'yoy'?"),
        ({"measures": ["revenue" + ".change" * 9]}, 400, "suffixes"),
        ({"cube": "sale"}, 400, "Did you mean 'sales'?"),
        ({"where": where(city="Springfield")}, 400, "2 members of city"),
        ({"where": where(city="x'); DROP TABLE fact_sales; --")}, 400, "There is no city"),
        ({"where": where(city="a\0b")}, 422, "where.0.members.0"),
        ({"where": where(city="\ud800")}, 422, "where.0.members.0"),
        ({"limit": 10**6}, 422, "limit"),
        ({"sql": "SELECT 1"}, 422, "sql"),
        ({"having": [{"measure": "units", "test": ">", "value": float("nan")}]}, 422, "finite"),
        ([], 422, "JSON"),
    ],
)
def test_a_wrong_request_is_told_why(api, body, status, words):
    reply = api.post("/api/query", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert (reply.status_code, words in reply.json()["error"]) == (status, True), reply.text


def test_a_download_or_a_table_past_its_limit_is_refused_whole(api, shop):
    with serving(shop.settings(download_rows=20)) as api_20:
        for route, body in {
            "facts": {},
            "query": {"by": ["customer"]},
            "pivot": {"measures": ["units"], "rows": {"levels": ["customer"]}},
        }.items():
            assert "at most 20 rows" in api_20.post(f"/api/{route}?format=csv", json=body).json()["error"]
    axes = {
        side: {"levels": [level], "page": 10_000}
        for side, level in (("rows", "day"), ("columns", "customer"))
    }
    assert (
        "more than 100,000 figures"
        in api.post("/api/pivot", json={"measures": ["units"], **axes}).json()["error"]
    )


def test_work_stops_when_its_time_is_up(shop, endless_rules):
    with serving(shop.settings(mining_seconds=0.5)) as api:
        reply = api.post("/api/rules", json={})
    assert (reply.status_code, endless_rules.wait(30)) == (504, True)


def test_work_reports_progress_and_stops_when_its_client_goes(api, endless_rules):
    with api.stream("POST", "/api/rules", json={}, headers=LINES) as reply:
        assert {"progress": "Counting for ever"} in map(json.loads, reply.iter_lines())
    assert endless_rules.wait(30)
    endless_rules.clear()
    with pytest.raises(httpx.ReadTimeout):
        api.post("/api/rules", json={}, timeout=0.5)
    assert endless_rules.wait(30)


def test_clients_see_whole_loads_and_no_errors_while_another_process_loads(shop, tmp_path):
    shop = shop.copied(tmp_path)
    header = "day,store,ticket,buyer,category,product,quantity,amount,cost"
    shop.write("sales/new.csv", f"{header}\n2024-06-01,S1,N,C1,New,Newer,1,1000,1\n")
    asked, before = {"measures": ["revenue"], "rows": {"levels": ["category"]}}, shop.sales["amount"].sum()
    with serving(shop.settings()) as api:
        version = api.get("/api/version").json()

        def ask():
            (total,), *parts = api.post("/api/pivot", json=asked).raise_for_status().json()["values"]
            assert total == sum(part for (part,) in parts)
            return total

        totals = [ask()]
        with (
            subprocess.Popen([sys.executable, "-m", "cubemine", "load"], cwd=shop.folder) as load,
            ThreadPoolExecutor() as pool,
        ):
            while load.poll() is None:
                totals += pool.map(lambda _: ask(), range(3))
                with suppress(subprocess.TimeoutExpired):
                    load.wait(0.1)
        assert (load.returncode, ask()) == (0, before + 1000)
        assert set(totals) <= {before, before + 1000}
        assert api.get("/api/version").json() != version
        assert [each["loaded"] for each in api.get("/api/status").json()["loads"]] == [1, len(shop.sales)]
