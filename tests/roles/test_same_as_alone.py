"""By every route, a role gets the answers and messages of a warehouse that holds only its own rows."""

import shlex

import pytest

ROUTES = {
    "totals": "query --cube sales",
    "subtotals": "query revenue orders --by city --by category --columns year --totals",
    "other": "query revenue orders --by product --top 2",
    "share and rank": "query revenue.share revenue.rank --by city",
    "windows past filters": "query revenue.yoy revenue.ytd revenue.rolling_3 --by month --where year=2023",
    "unfinished year": "query revenue.yoy --by year",
    "weeks": "query revenue --by week --by region",
    "last periods": "query revenue --by month --where 'time=last 2 months'",
    "excluding all": "query revenue --where region!=West",
    "drill across": "query revenue on_hand --by region --by year",
    "fact without the level": "query revenue target --by category",
    "cube without the level": "query --cube budget",
    "measure made of it": "query attainment --cube sales",
    "counted members": "query 'count(distinct customer)' 'count(distinct store)' 'count(*)' --cube sales",
    "members": "members store --cube sales",
    "members elsewhere": "members customer --cube sales",
    "periods": "members month --cube sales",
    "search": "members product --search o --cube sales",
    "hidden member": "query revenue --where city=Boston",
    "suggestion": "query revenue --where city=Bostn",
    "suggestion elsewhere": "query revenue --where product=Golf",
    "namesake": "query revenue --where city=Springfield",
    "range": "query revenue --where city=B..G",
    "itemsets": "itemsets --level product --min-count 20 --cube sales",
    "rules": "rules --level product --min-support 0.02 --cube sales",
    "rules by region": "rules --level product --min-support 0.02 --by region --cube sales",
    "sequences": "sequences --level product --min-count 10 --max-length 2 --cube sales",
    "next for a customer": "next --customer C25 --level product --cube sales",
    "next for a hidden customer": "next --customer C55 --level product --cube sales",
    "next in a basket": "next --basket Bread --level product --cube sales",
    "next with a hidden item": "next --basket Gold --level product --cube sales",
    "clusters": "cluster customer --on revenue --on orders -k 3 --cube sales --format csv",
    "forecast with a parent": "forecast revenue --where city=Provo",
    "forecast by member": "forecast revenue --by city --horizon 2 --details",
    "why": "why revenue --from 2023-03 --to 2024-03",
    "why by slices": "why revenue --from city=Provo --to city=Boston",
    "outliers": "outliers revenue",
    "odd members": "outliers customer --on revenue --on orders --all --cube sales --format csv",
    "churn": "churn --window 35 --method logistic --cube sales --format csv",
}
REFUSED = {
    *("fact without the level", "cube without the level", "measure made of it", "hidden member"),
    *("suggestion", "suggestion elsewhere", "range", "why by slices"),
    *("next for a hidden customer", "next with a hidden item"),
}
HIDDEN_MEASURES = {
    "all measures": "query --cube sales --by region",
    "by name": "query profit --cube sales",
    "misspelled": "query profitt --cube sales",
    "derived": "query margin.yoy --by year --cube sales",
    "in a formula": "query 'revenue - profit' --cube sales",
    "by its cube": "query sales.units",
    "in a condition": "query revenue --by city --having 'profit > 0'",
    "as a sort key": "query revenue --by city --sort margin",
    "to rank by": "query revenue --by city --top 1 --rank-by units",
    "a rule's revenue": "rules --level product --min-support 0.02 --revenue profit --cube sales",
    "returns still leave baskets": "itemsets --level product --min-count 20 --cube sales",
    "default features": "cluster city -k 2 --cube sales",
    "forecast": "forecast profit --cube sales",
    "why": "why units --from 2023 --to 2024 --cube sales",
}


@pytest.fixture
def compare(project, company, alone):
    def compared(role, command):
        words = shlex.split(command)
        seen = project.cli(*words, "--warehouse", company.warehouse, "--role", role)
        expected = project.cli(*words, "--warehouse", alone(role).warehouse)
        seen.out = seen.out.replace(f" --role {role}", "")
        assert seen == expected
        return seen

    return compared


@pytest.mark.parametrize("route", ROUTES)
def test_a_role_limited_to_members(compare, route):
    assert compare("west", ROUTES[route]).code == (route in REFUSED)


@pytest.mark.parametrize(
    "route", [name for name, command in ROUTES.items() if command.startswith(("q", "m", "f"))]
)
def test_a_role_limited_to_periods_and_by_exclusion(compare, route):
    compare("recent", ROUTES[route])


@pytest.mark.parametrize("route", HIDDEN_MEASURES)
def test_a_role_limited_to_measures(compare, route):
    answered = ("all measures", "returns still leave baskets", "default features")
    assert compare("clerk", HIDDEN_MEASURES[route]).code == (route not in answered)


def test_the_routes_would_show_a_leak(project, company, alone):
    """Without the role, each cheap route answers differently."""
    for command in (command for command in ROUTES.values() if command.startswith(("query", "members"))):
        whole, own = (
            project.cli(*shlex.split(command), "--warehouse", each.warehouse)
            for each in (company, alone("west"))
        )
        assert whole != own, command


@pytest.mark.parametrize("role", ["west", "recent", "clerk"])
def test_describe_counts_only_what_is_seen(company, alone, role):
    seen = company.cube("sales").as_role(role).describe().fetch().values
    assert [row for row in seen if row[1] != "aggregate"] == alone(role).cube(
        "sales"
    ).describe().fetch().values


def test_drill_through_has_the_same_rows_but_no_file_or_line(company, alone):
    seen = company.cube("sales").as_role("west").facts().fetch()
    expected = alone("west").cube("sales").facts().fetch()
    assert (*seen.columns, "file", "line") == expected.columns
    assert (seen.count, seen.values) == (expected.count, [row[:-2] for row in expected.values])
