"""The page in a real browser. Any script error, policy violation or request elsewhere fails the test."""

import json
import re
from urllib.parse import urlencode

import openpyxl
import pytest
from web_support import MARKUP, serving

from benchmarks.chromium import chromium, find_chromium

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def context():
    with chromium() as browser:
        yield browser.new_context(viewport={"width": 1400, "height": 900})


@pytest.fixture
def page(context):
    page, problems = context.new_page(), []

    def on_console(message):
        # The browser logs each refusal by the API, which some tests ask for.
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", problems.append)
    page.on(
        "request",
        lambda asked: re.match(r"(blob:)?http://127\.0\.0\.1:", asked.url) or problems.append(asked),
    )
    yield page
    page.close()
    assert problems == []


def visit(page, api, **view):
    words = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in view.items()}
    page.goto(f"{api.base_url}/#{urlencode(words)}")


def row(page, name):
    return page.get_by_role("treegrid").locator("tr").filter(has=page.get_by_text(name, exact=True))


def figure(page, name):
    return row(page, name).locator("td").first


def revenue(shop, condition, more=0):
    return f"{shop.sales.query(condition)['amount'].sum() + more:,}"


def test_from_a_region_to_boston_its_forecast_and_a_file_through_a_load(page, shop, tmp_path):
    shop = shop.copied(tmp_path)
    with serving(shop.settings()) as api:
        visit(page, api)
        expect(page.get_by_label("Period", exact=True)).to_have_value("2024")
        tile = page.get_by_label("Headlines").get_by_role("button", name="Revenue")
        expect(tile).to_contain_text(revenue(shop, "year == '2024'"))
        row(page, "East").get_by_text("East").click()
        row(page, "Massachusetts").get_by_text("Massachusetts").click()
        boston = "year == '2024' and city == 'Boston'"
        expect(figure(page, "Boston")).to_have_text(revenue(shop, boston))
        expect(page.get_by_label("Drill-down")).to_have_text("AllEastMassachusetts")

        figure(page, "Boston").click()
        page.get_by_role("menuitem", name="next?").click()
        panel = page.get_by_label("Answer")
        expect(panel.locator(".lead")).to_contain_text("in January 2025")
        expect(panel.locator(".chart svg")).to_be_visible()
        for question, words in {
            "Why?": "in 2023 to",
            "Bought together": "Bread also hold Butter",
            "Segments": "Silhouette",
            "Fact rows": "sales/a.csv",
        }.items():
            panel.get_by_role("button", name=question).click()
            expect(panel).to_contain_text(words)
        page.keyboard.press("Escape")

        shop.load_sale("late", 1000)
        expect(figure(page, "Boston")).to_have_text(revenue(shop, boston, 1000))
        page.get_by_label("Export").click()
        with page.expect_download() as download:
            page.get_by_role("menuitem", name="Excel").click()
        download.value.save_as(tmp_path / "saved.xlsx")
        saved = {each[2]: each[3] for each in openpyxl.load_workbook(tmp_path / "saved.xlsx").active.values}
        assert f"{saved['Boston']:,}" == revenue(shop, boston, 1000)

        page.reload()
        page.get_by_label("Drill-down").get_by_role("button", name="All").click()
        expect(row(page, "Zone9")).to_be_visible()
        page.go_back()
        expect(row(page, "Boston")).to_be_visible()
        page.get_by_role("link", name="Loads").click()
        expect(page.get_by_role("group", name="Loads").locator("tbody tr")).to_have_count(2)
        expect(page.get_by_role("group", name="Rejected rows")).to_contain_text("Zany")
    expect(page.get_by_text("These figures may be out of date")).to_be_visible()


def test_a_pivot_is_built_filtered_and_walked_by_keyboard(page, api, shop):
    visit(page, api, measure="revenue", rows="region")
    page.get_by_label("Add to columns").press("Enter")
    page.keyboard.type("year\n")
    page.get_by_label("Add a filter").click()
    page.get_by_role("menuitem", name="City").click()
    page.get_by_label("Search city").fill("spring")
    expect(page.get_by_role("checkbox", name="Boston")).to_have_count(0)
    page.get_by_role("checkbox", name="Springfield Massachusetts").check()
    page.get_by_role("checkbox", name="Leave these out").check()
    page.get_by_role("button", name="Apply").click()
    expect(figure(page, "East")).to_have_text(revenue(shop, "region == 'East' and store != 'S2'"))

    page.get_by_role("treegrid").focus()
    for key in ("ArrowDown", "ArrowDown", "Space"):
        page.keyboard.press(key)
    expect(row(page, "(empty)")).to_be_visible()
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("menu")).to_contain_text("Revenue · East · 2024")
    page.keyboard.press("Escape")
    expect(page.locator("td:focus")).to_have_text(
        revenue(shop, "region == 'East' and store != 'S2' and year == '2024'")
    )


def test_questions_are_of_the_cell_that_was_clicked(page, api):
    visit(page, api, measure="revenue", rows="product", period="last 3 months", compare="true")
    row(page, "Bread").locator("td").nth(1).click()
    expect(page.get_by_role("menuitem", name="Fact rows")).to_have_count(0)
    page.get_by_role("menuitem", name="Why?").click()
    panel = page.get_by_label("Answer")
    expect(panel.get_by_label("From", exact=True)).to_have_value("2023-10..2023-12")
    panel.get_by_role("button", name="Bought together").click()
    expect(panel).to_contain_text("Bread also hold Butter")


def test_a_large_level_is_paged_and_cut(page, api):
    visit(page, api, measure="revenue", rows="customer")
    names = page.get_by_role("treegrid").locator(".name")
    expect(names).to_have_count(51)
    page.get_by_text("Show more").click()
    expect(names).to_have_count(101)
    page.get_by_label("Show", exact=True).select_option("5")
    expect(names.nth(6)).to_have_text("Other")


def test_names_stay_text_in_tables_charts_tooltips_and_filters(page, api):
    visit(page, api, measure="revenue", rows="product")
    chart = page.get_by_label("Pivot").locator(".chart")
    expect(chart).to_contain_text("<img src=x")
    chart.locator(".mark-rect path").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
    figure(page, MARKUP).click()
    page.get_by_role("menuitem", name="Keep only").click()
    expect(page.get_by_role("group", name="Filters")).to_contain_text(MARKUP)
    assert (page.locator("img[src=x]").count(), page.evaluate("window.hacked")) == (0, None)


def test_long_work_shows_progress_and_is_cancelled_on_the_server(page, api, endless_rules):
    visit(page, api, measure="revenue", ask={"kind": "rules", "members": [], "measure": "revenue"})
    expect(page.get_by_text("Counting for ever")).to_be_visible()
    page.get_by_label("Answer").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Run it again")).to_be_visible()
    assert endless_rules.wait(30)


def test_empty_wrong_and_broken_views_offer_a_way_on(page, api):
    page.set_viewport_size({"width": 380, "height": 700})
    for view, words, way_on in [
        ({"period": "1999", "rows": "region"}, "No facts here", "Show all time"),
        ({"rows": "regoin"}, "Did you mean 'region'?", "Start again"),
        ({"filters": "[{"}, "cannot be shown", "Start again"),
    ]:
        visit(page, api, measure="revenue", **view)
        expect(page.get_by_text(words)).to_be_visible()
        page.get_by_text(way_on).click()
        expect(row(page, "East")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_token_signs_in_to_its_role_until_it_is_revoked(page, shop, tmp_path):
    settings = shop.settings(tokens_file=tmp_path / "tokens")
    token = settings.tokens.issue("ana", "east")
    with serving(settings) as api:
        visit(page, api, measure="revenue", rows="region")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(figure(page, "Total")).to_have_text(revenue(shop, "region == 'East'"))
        page.get_by_role("link", name="API").click()
        page.get_by_text("/api/query").click()
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".reply")).to_contain_text('"rows": [["')
        settings.tokens.revoke("ana")
        expect(page.get_by_text("unknown or was revoked")).to_be_visible()
