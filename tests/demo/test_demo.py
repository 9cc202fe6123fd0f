"""The demo: its files, its walk, and the patterns planted in its data."""

import io
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from support import Project

from cubemine import CubemineError, demo, mining
from cubemine.demo import folder, habits, walk
from cubemine.demo.shoppers import simulate
from cubemine.warehouse.access import Warehouse


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """The demo's folder, what it printed, and its cube."""
    root = tmp_path_factory.mktemp("demo") / "my shop"
    with redirect_stdout(io.StringIO()) as printed:
        sales = demo.run(root)
    yield root, printed.getvalue(), sales
    Warehouse.at(root / "sales.duckdb").release()


@pytest.fixture
def sales(shown):
    return shown[2]


@pytest.fixture
def terminal(shown, capsys, monkeypatch):
    monkeypatch.chdir(shown[0])
    return Project(shown[0], capsys)


@pytest.fixture(scope="module")
def lines(shown):
    files = sorted(shown[0].glob("sales/*.csv"))
    return pd.concat(pd.read_csv(path, parse_dates=["date"]) for path in files)


@pytest.fixture(scope="module")
def customers():
    return simulate(0)[0]


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.suffix == ".csv"}


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(shown, tmp_path):
    script = "from cubemine import demo; demo.write('same'); demo.write('other', seed=1)"
    elsewhere = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Pacific/Kiritimati", "LC_ALL": "C"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=elsewhere, check=True)

    assert len(contents(shown[0])) == 6
    assert contents(tmp_path / "same") == contents(shown[0])
    assert contents(tmp_path / "other") != contents(shown[0])


@pytest.mark.parametrize("stop", walk.STOPS, ids=lambda stop: stop.command.split()[0])
def test_each_step_shows_what_its_command_prints(stop, shown, terminal):
    run = terminal.cli(*shlex.split(stop.command))

    assert run.code == 0
    assert f"$ cubemine {stop.command}\n{run.out}{run.err}\n" in shown[1]


def test_the_folder_is_quoted_for_the_shell(shown):
    command = next(line for line in shown[1].splitlines() if line.startswith("$ cd"))

    assert shlex.split(command) == ["$", "cd", str(shown[0])]


FINDINGS = {
    "describe": "order_value",
    "query": "2025",
    "why": "Meat",
    "next": "reason",
    "sequences": "Milk Frother",
    "outliers": str(habits.STORM_DAY),
}


@pytest.mark.parametrize("command", walk.TO_TRY)
def test_each_suggestion_shows_what_it_promises(command, terminal):
    words = shlex.split(command)

    run = terminal.cli(*words)

    assert run.code == 0, run.err
    assert FINDINGS[words[0]] in run.out


def test_the_cube_agrees_with_the_files(sales, lines):
    march = lines[
        lines["date"].dt.strftime("%Y-%m").eq("2025-03") & lines["store_id"].isin(["S1", "S2", "S3"])
    ]

    ((units, revenue),) = (
        sales.slice(city="Boston", month="2025-03").select("units", "revenue").fetch().values
    )

    assert (units, float(revenue)) == (march["quantity"].sum(), pytest.approx(march["amount"].sum()))


def test_there_are_four_whole_years_with_trend_seasons_and_weekdays(lines):
    units, days = lines["quantity"], lines["date"].dt

    assert set(lines["date"]) == set(pd.date_range("2022-01-01", "2025-12-31"))
    assert units.groupby(days.year).sum().is_monotonic_increasing
    assert units.groupby(days.month).sum().idxmax() == 12
    assert units.groupby(days.day_name()).sum().idxmax() == "Saturday"


def test_customers_lapse_for_good(lines, customers):
    last_seen = lines.groupby("customer_id")["date"].max().dt.date
    lapsed = [each for each in customers if each.lapsed and each.id in last_seen]

    assert 0.15 < len(lapsed) / len(customers) < 0.5
    assert all(last_seen[each.id] <= each.lapsed for each in lapsed)
    assert last_seen["C17"] > date(2025, 10, 1)


def test_rules_find_the_errands_and_nothing_else(sales):
    rules = mining.rules(sales, level="product", top=10).to_arrow().to_pylist()

    found = [{*rule["antecedent"], *rule["consequent"]} for rule in rules]
    assert {"Spaghetti", "Tomato Sauce"} in found
    assert all(any(items <= set(errand.chances) for errand in habits.ERRANDS.values()) for items in found)
    suggested = mining.next_items(sales, "product", basket=["Pancake Mix"]).to_arrow()["item"].to_pylist()
    assert suggested[:2] == ["Maple Syrup", "Bacon"]


def test_clusters_find_the_kinds_of_customer(sales, customers):
    segments = mining.cluster(sales.slice(year=2025), "customer", on=["revenue", "orders", "margin"])

    # Those who came or went during the year look less busy than their kind.
    steady = {each.id: each.kind for each in customers if each.joined.year < 2025 and not each.lapsed}
    pairs = Counter((steady[name], number) for name, number in segments.fetch().values if name in steady)
    commonest = dict(pairs.most_common(4))
    assert segments.k == len(dict(commonest.keys())) == len({number for _, number in commonest}) == 4
    assert sum(commonest.values()) > 0.95 * pairs.total()


def test_a_forecast_from_november_foresees_the_december_peak(sales):
    boston = sales.slice(city="Boston")
    november, december = (row[1] for row in boston.select("units").by("month").fetch().values[-2:])

    (row,) = mining.forecast(boston.dice(month="2022-01..2025-11"), "units").to_arrow().to_pylist()

    assert row["period"] == "2025-12"
    assert row["forecast"] > november
    assert row["forecast"] == pytest.approx(december, rel=0.15)


def test_a_second_run_loads_nothing_and_an_edited_model_is_kept(shown, project):
    root = shutil.copytree(shown[0], project.folder / "cubemine-demo")

    again = project.cli("demo")

    assert "Nothing to load" in again.out
    assert again.out.split("## 2.")[1].split("## What to")[0] in shown[1]
    edited = (root / "cubemine.yaml").read_text().replace("  units:", "  items:")
    (root / "cubemine.yaml").write_text(edited)
    broken = project.cli("demo")
    assert (broken.code, (root / "cubemine.yaml").read_text()) == (1, edited)
    assert "no measure 'units'" in broken.err
    assert "You have edited cubemine.yaml" in broken.err


class TestOtherPeoplesFiles:
    @pytest.fixture(autouse=True)
    def few_files(self, monkeypatch):
        def files(seed):
            return {name: f"{name} {seed}".encode() for name in ("cubemine.yaml", "sales/2022.csv")}

        monkeypatch.setattr(folder, "demo_files", files)

    @pytest.mark.parametrize("name", ["cubemine.yaml", "sales/2022.csv", "sales/mine.csv", "sales.duckdb"])
    def test_a_folder_with_work_in_it_is_refused_untouched(self, name, project):
        path = project.write(name, "mine")

        run = project.cli("demo", ".")

        assert run.code == 1
        assert f"{name}, which the demo did not write" in run.err
        assert [each for each in project.folder.rglob("*") if each.is_file()] == [path]
        assert path.read_text() == "mine"

    def test_edits_survive_while_the_demos_own_files_are_restored_or_renewed(self, project):
        notes = project.write("notes.txt", "mine")
        assert demo.write(".") == []
        model = project.write("cubemine.yaml", "edited")
        year = project.folder / "sales" / "2022.csv"
        year.unlink()

        for seed in (0, 1, 1):
            assert demo.write(".", seed=seed) == ["cubemine.yaml"]
            assert year.read_text() == f"sales/2022.csv {seed}"
        assert (model.read_text(), notes.read_text()) == ("edited", "mine")

    def test_a_file_in_the_way_is_named(self, project):
        project.write("taken", "mine")

        with pytest.raises(CubemineError, match="Cannot write the demo to taken"):
            demo.write("taken")


def test_the_readme_shows_what_the_demo_prints(shown):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert readme.split("```console\n")[1].split("```")[0] in shown[1]
