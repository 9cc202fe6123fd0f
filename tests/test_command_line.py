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
    project.write("other.yaml", "facts: {sales: {source: sales.csv, measures: {revenue: sum(amount)}}}")
    assert project.cli("--model", "other.yaml", "load").code == 0
    assert project.cli("--model", "other.yaml", "query", "--format", "json").json == [{"revenue": 5}]
