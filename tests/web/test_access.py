"""Who may reach the server, and what a role's token can learn by each route."""

import io
import json
import re
import signal
import subprocess
import sys
from contextlib import ExitStack

import httpx
import openpyxl
import pytest
from web_support import Shop, serving, where

import cubemine
from cubemine.web import create_app
from cubemine.web.tokens import TokensError

PIVOT = {
    "measures": ["revenue", "orders"],
    "rows": {"levels": ["region", "product"], "open": [["East"], ["Zone9"]]},
}
COMPARED = ["revenue.yoy", "revenue.last_year", "orders.share", "units.rank", "units.share_of_parent"]
WHY = {"measure": "revenue", "before": "2023", "after": "2024"}
PROBES = {
    "catalogue": ("cubes", None, 200),
    "totals": ("query", {}, 200),
    "subtotals": ("pivot", PIVOT | {"columns": {"levels": ["year"]}}, 200),
    "the rest of a top": ("pivot", PIVOT | {"top": 1}, 200),
    "all but its own": ("query", {"where": [{"level": "region", "members": ["East"], "exclude": True}]}, 200),
    "comparisons": (
        "pivot",
        {"measures": COMPARED, "rows": {"levels": ["city"]}, "where": where(year="2024")},
        200,
    ),
    "headline": ("headline", {"measure": "revenue", "where": where(year="2024")}, 200),
    "member search": ("members", {"level": "customer", "search": "1"}, 200),
    "members of another dimension": ("members", {"level": "product"}, 200),
    "drill-through": ("facts", {}, 200),
    "pivot as csv": ("pivot?format=csv", PIVOT, 200),
    "pivot as xlsx": ("pivot?format=xlsx", PIVOT, 200),
    "facts as csv": ("facts?format=csv", {}, 200),
    "sql": ("sql", PIVOT, 200),
    "forecast": ("forecast", {"measure": "units", "by": ["city"]}, 200),
    "why": ("why", WHY, 200),
    "rules": ("rules", {"min_support": 0.01}, 200),
    "rules as csv": ("rules?format=csv", {"min_support": 0.01}, 200),
    "clusters": ("clusters", {"level": "customer", "k": 2}, 200),
    "a namesake elsewhere": ("query", {"where": where(city="Springfield")}, 200),
    "a suggested member": ("query", {"where": where(city="anesville")}, 400),
    "a suggested item": ("rules", {"antecedent": ["inc"]}, 400),
    "a suggested measure": ("query", {"measures": ["rofit"]}, 400),
    "a range of members": ("query", {"where": where(region="Y..")}, 400),
    "a side of why": ("why", WHY | {"before": "region=East", "after": "region=one9"}, 400),
    "status": ("status", None, 403),
    "rejects": ("rejects", None, 403),
    "rejects as csv": ("rejects?format=csv", None, 403),
    "a saved result": ("results/towns", None, 403),
    "a suggested result": ("results/town", None, 403),
}
HIDDEN = re.compile(r"Zone9|Zillinois|Zanesville|Zinc|Zecrets|Zany|\bZ\d|profit|margin|\bcost\b|a\.csv|towns")


@pytest.fixture(scope="module")
def client_of():
    """Whatever its settings say, a test's server listens on loopback."""
    with ExitStack() as servers:
        yield lambda shop, **options: servers.enter_context(serving(shop.settings(**options)))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def ask(client, route, body, token=None):
    return client.request(
        "GET" if body is None else "POST", f"/api/{route}", json=body, headers=token and bearer(token)
    )


def content(reply):
    if "spreadsheet" in reply.headers["content-type"]:
        return str(list(openpyxl.load_workbook(io.BytesIO(reply.content)).active.values))
    return reply.text


@pytest.fixture(scope="module")
def twins(tmp_path_factory, client_of):
    """Two servers whose warehouses differ in everything that `east` may not see, each with its tokens."""
    found = []
    for secret in (1, 2):
        shop = Shop(tmp_path_factory.mktemp("twin"), secret)
        cubemine.save(shop.cube().by("city"), "towns", shop.warehouse)
        tokens = {
            role: shop.settings().tokens.issue(f"holder of {role}", role)
            for role in ("east", "everything", None)
        }
        found.append((client_of(shop), tokens))
    return found


@pytest.mark.parametrize("probe", PROBES)
def test_a_role_learns_nothing_of_the_rest(twins, probe):
    route, body, status = PROBES[probe]
    # Asking with every right first would poison any cache that roles shared.
    unlimited = [content(ask(client, route, body, tokens[None])) for client, tokens in twins]
    replies = [ask(client, route, body, tokens["east"]) for client, tokens in twins]
    assert [reply.status_code for reply in replies] == [status, status], replies[0].text
    first, second = map(content, replies)
    assert first == second
    assert not HIDDEN.search(first)
    assert unlimited != [first, second], "the probe would not have shown a leak"


def test_every_route_is_probed_and_needs_a_token(twins):
    client, tokens = twins[0]
    routes = {path.split("/")[2] for path in client.get("/openapi.json").json()["paths"]}
    assert routes - {"version"} == {re.split("[/?]", route)[0] for route, _, _ in PROBES.values()}
    for route, body, _ in [*PROBES.values(), ("version", None, 200)]:
        assert [ask(client, route, body, token).status_code for token in (None, tokens["east"][:-1])] == [
            401,
            401,
        ]


def test_a_hidden_name_is_refused_as_an_invented_one_is(twins):
    client, tokens = twins[0]
    for hidden, invented, body in [
        ("Zone9", "Zone8", {"where": where(region="@")}),
        ("profit", "profat", {"measures": ["@"]}),
    ]:
        errors = [
            ask(
                client, "query", json.loads(json.dumps(body).replace("@", name)), tokens["east"]
            ).text.replace(name, "@")
            for name in (hidden, invented)
        ]
        assert errors[0] == errors[1]


def test_a_role_without_limits_sees_rejects_and_saved_results(twins):
    client, tokens = twins[0]
    assert "Zany" in ask(client, "rejects", None, tokens["everything"]).text
    assert ask(client, "results/towns", None, tokens["everything"]).json()["count"] == 5


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_host_and_origin_are_checked(api, headers, status):
    reply = api.get("/api/cubes", headers=headers)
    assert reply.status_code == status
    assert "unsafe" not in reply.headers["content-security-policy"]


def test_a_huge_or_unmeasured_body_is_refused(api):
    assert api.post("/api/query", content=b" " * 1_000_001).status_code == 413
    assert api.post("/api/query", content=iter([b"{}"])).status_code == 411


def test_any_other_address_or_name_needs_tokens(shop, tmp_path, client_of):
    for options in (
        {"host": "0.0.0.0"},
        {"allowed_hosts": ("cube.example",)},
        {"tokens_file": tmp_path / "none"},
    ):
        with pytest.raises(TokensError, match="needs tokens"):
            create_app(shop.settings(**options))
    options = {"host": "0.0.0.0", "allowed_hosts": ("Cube.example",), "tokens_file": tmp_path / "tokens"}
    headers = bearer(shop.settings(**options).tokens.issue("ana", None))
    client = client_of(shop, **options)
    hosts = ["cube.example", "192.0.2.1:8000", "evil.example"]
    assert [client.get("/api/version", headers=headers | {"Host": host}).status_code for host in hosts] == [
        200,
        200,
        403,
    ]


def test_tokens_are_made_and_revoked_by_command(shop, project, client_of):
    shop = shop.copied(project.folder)
    client, file = client_of(shop), project.folder / "cubemine.tokens"
    assert client.get("/api/cubes").status_code == 200
    assert "no role 'west'" in project.cli("serve", "--new-token", "ana", "--role", "west").err
    assert project.cli("serve", "--role", "east").code == 2
    token = project.cli("serve", "--new-token", "ana", "--role", "east").out.strip()
    assert token not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    assert project.cli("serve", "--new-token", "ana").code == 1
    assert ask(client, "cubes", None, token).json()["role"] == "east"

    file.write_text(file.read_text().replace('"east"', '"gone"'))
    assert ask(client, "status", None, token).status_code == 403
    assert project.cli("serve", "--revoke", "ana").code == 0
    assert ask(client, "cubes", None, token).status_code == 401
    file.write_text("{")
    assert ask(client, "cubes", None, token).status_code == 503
    file.unlink()
    assert client.get("/api/cubes").status_code == 401


def test_the_command_serves_on_loopback_until_interrupted(shop, project):
    command = [sys.executable, "-m", "cubemine", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=shop.folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, port = re.search(r"(http://127\.0\.0\.1:(\d+))", server.stderr.readline()).groups()
            assert httpx.post(f"{address}/api/query", json={"measures": ["units"]}, trust_env=False).json()[
                "rows"
            ] == [[shop.sales["quantity"].sum()]]
            assert (
                "Try another --port"
                in project.cli("serve", "--warehouse", shop.warehouse, "--port", port).err
            )
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
