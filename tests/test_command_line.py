import pytest


def test_help_for_a_command_does_not_run_it(project):
    run = project.cli("help", "demo")
    assert run.code == 0 and "usage: cubemine demo" in run.out
    assert list(project.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("qeury revenue", "Did you mean 'query'?"),
        ("please demo", "There is no command 'please'"),
        ("--trace", "Name a command"),
        ("query --wehre city=Boston", "Did you mean --where?"),
        ("query --wehre=city=Boston", "Did you mean --where?"),
        ("forecast units --where city=New York", "'York' is a word too many"),
    ],
)
def test_bad_usage_is_told_in_two_lines(project, words, message):
    run = project.cli(*words.split())
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 2)
    assert message in run.err
    assert list(project.folder.iterdir()) == []


def test_options_may_come_before_the_command(project):
    project.write("sales.csv", "day,amount\n2024-01-01,5\n")
    project.write("other.yaml", "facts: {facts: {source: sales.csv, measures: {revenue: sum(amount)}}}")
    assert project.cli("--model", "other.yaml", "load").code == 0
    run = project.cli("--model=other.yaml", "--cube", "facts", "query", "--format", "json")
    assert run.json == [{"revenue": 5}]


@pytest.fixture
def loaded(project):
    project.write("orders/a.csv", "day,amount\n2024-01-01,5\n2024-01-02,7\n2024-01-03,30\n")
    project.model("facts: {sales: {source: orders/*.csv, measures: {revenue: sum(amount)}}}")
    project.load()
    return project


@pytest.mark.parametrize(
    "words",
    [
        "query --output orders/a.csv",
        "query --output orders/../orders/new.csv",
        "facts --source --output orders/new.csv --warehouse warehouse.duckdb",
        "cluster orders/a.csv --output orders/a.csv --model none.yaml",
        "itemsets --file orders/a.csv --output ./orders/a.csv --model none.yaml",
    ],
)
def test_a_result_is_never_written_over_or_among_its_sources(loaded, words):
    before = {path: path.read_bytes() for path in loaded.folder.glob("orders/*")}
    run = loaded.cli(*words.split())
    assert run.code == 2 and "--output" in run.err
    assert {path: path.read_bytes() for path in loaded.folder.glob("orders/*")} == before


@pytest.mark.parametrize("output", ["result.csv", "orders/result.json"])
def test_a_result_may_be_written_near_the_sources_and_again(loaded, output):
    assert [loaded.cli("query", "--output", output).code for _ in range(2)] == [0, 0]
    assert "42" in (loaded.folder / output).read_text()


def test_a_warehouse_may_be_given_as_the_model(loaded):
    assert loaded.cli("query", "--model", "warehouse.duckdb", "--format", "json").json == [{"revenue": 42}]


def test_a_long_table_is_cut_short_only_at_a_terminal(project, monkeypatch):
    project.write("baskets.dat", " ".join("abcdefghijk") + "\n")
    words = ["itemsets", "--file", "baskets.dat", "--min-count", "1"]
    assert project.cli(*words).out.count("\n") == 2 + 2047

    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert project.cli(*words).out.splitlines()[2 + 1000 :] == ["... and 1,047 more rows"]
    assert len(project.cli(*words, "--format", "json").json) == 2047
