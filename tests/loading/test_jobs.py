"""Saved results, and the mining jobs that refresh them."""

import duckdb

import cubemine

MODEL = "facts: {sales: {source: '*.csv', time: day, measures: {amount: sum(amount)}}}\n"


def saved(project, name):
    with duckdb.connect(project.warehouse, read_only=True) as connection:
        return connection.execute(f"SELECT * FROM result_{name}").fetchall()


def test_a_saved_result_is_a_table_that_the_next_load_marks_stale(project):
    project.model(MODEL)
    project.write("a.csv", "day,amount\n2024-01-01,1\n")
    project.load()
    cubemine.save(project.cube().by("year"), "yearly", project.warehouse)
    assert project.cli("query", "--by", "month", "--save", "monthly").out == ""
    assert (saved(project, "yearly"), saved(project, "monthly")) == ([("2024", 1)], [("2024-01", 1)])
    assert cubemine.status().results == {"monthly": "current", "yearly": "current"}
    project.write("b.csv", "day,amount\n2024-01-02,2\n")
    project.load()
    assert cubemine.status().results == {"monthly": "stale", "yearly": "stale"}


def test_jobs_run_after_a_load_and_a_failure_does_not_fail_it(project):
    project.model(MODEL + "mining: {bad: rules --levle x, worse: serve, yearly: query amount --by year}")
    for day in (1, 2):
        project.write(f"{day}.csv", f"day,amount\n2024-01-0{day},{day}\n")
        notes = project.cli("load", "--format", "json").json["notes"]
    assert saved(project, "yearly") == [("2024", 3)]
    assert ["stale" in note for note in notes] == [True, True, False]
    assert "--levle" in notes[0]
    assert not [note for note in project.load().notes if "yearly" in note]
