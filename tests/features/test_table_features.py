"""Files, stored tables and DataFrames give the same rows."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from cubemine import QueryError
from cubemine.mining.features import LAST_COLUMN, StoredTable, fit_features, open_population


def described(data, member=None, on=None, order=(), condition="true", **options):
    with open_population(data, member, on, **options) as population:
        columns = ", ".join([*population.values, *population.carried.values()])
        query = f"SELECT code, {columns} FROM {population.where(condition).rows}"
        return population.answer(query, order).to_pandas(), population


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "ref": [f"p{number}" for number in range(40)],
            "age": rng.integers(18, 90, 40),
            "income": np.where(np.arange(40) == 7, np.nan, rng.integers(1000, 900_000, 40) / 100),
            "plan": rng.choice(["basic", "NA", "it's"], 40),
            "left": rng.choice(["Yes", "No"], 40),
        }
    )


def as_database(frame, path, kind="TABLE"):
    with duckdb.connect(path) as connection:
        connection.from_df(frame).create("base")
        connection.execute(f'CREATE {kind} "the people" AS FROM base')
    return StoredTable(path, "the people")


SAVED = {
    "csv": lambda frame, path: frame.to_csv(path, index=False, na_rep="?") or path,
    "txt": lambda frame, path: (
        frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16") or path
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False) or path,
    "parquet": lambda frame, path: frame.to_parquet(path) or path,
    "duckdb": as_database,
    "db": lambda frame, path: as_database(frame, path, "VIEW"),
    "frame": lambda frame, path: frame,
}


@pytest.mark.parametrize("ending", SAVED)
def test_every_form_of_a_table_gives_the_same_values(people, tmp_path, ending):
    data = SAVED[ending](people, tmp_path / f"people [1].{ending}")

    found, population = described(data, carry=[LAST_COLUMN], categories=True)
    oldest, _ = described(data, "ref", "age", order=["x0 DESC"], condition="x0 > 60")

    assert (population.names, population.carried_names) == (("age", "income", "plan"), ("left",))
    assert population.notes == ["Left out as ids: ref. --keep uses a column."]
    pd.testing.assert_frame_equal(found.set_axis(people.columns, axis=1), people, check_dtype=False)
    expected = people[people.age > 60].sort_values("age", ascending=False, kind="stable")
    assert list(oldest.ref) == list(expected.ref)


def test_case_and_spacing_in_a_files_header_do_not_count(tmp_path):
    (tmp_path / "loud.csv").write_text("NET INCOME,Age\n1,2\n")

    assert list(described(tmp_path / "loud.csv", on=["net_income"])[0].x0) == [1]


def test_a_column_of_nothing_but_marks_is_missing(tmp_path):
    (tmp_path / "one.csv").write_text("age,income,plan\n31,?,basic\n")

    found, population = described(tmp_path / "one.csv", on=["income"])

    assert not population.variables[0].is_category
    assert found.x0.isna().all()


def test_a_file_without_a_header_loses_no_row(tmp_path):
    (tmp_path / "plain.data").write_text("5.1,3,a\n4.9,2,b\n5.1,3,a\n")

    found, population = described(tmp_path / "plain.data", categories=True)

    assert found[["x0", "x1", "x2"]].to_numpy().tolist() == [[5.1, 3, "a"], [4.9, 2, "b"], [5.1, 3, "a"]]
    assert "no header" in population.notes[0]


@pytest.mark.parametrize("header", ["store,2022,2024", "0,1,2", "store,2024-01,2024-02"])
def test_years_and_positions_are_a_header(tmp_path, header):
    (tmp_path / "wide.csv").write_text(f"{header}\n7,10,20\n9,30,40\n")

    assert described(tmp_path / "wide.csv")[1].names == tuple(header.split(","))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4\n5,n.k.\n", "'b' of bad.csv holds numbers, but also 'n.k.'"),
        ("a,b,c\n1,2,3\n3,4,5,6\n" + "6,7,8\n" * 5, "line 3"),
        ("a,A\n1,2\n", "twice"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)

    with pytest.raises(QueryError, match=message):
        described(tmp_path / "bad.csv")


def test_picked_rows_of_a_frame_say_which_they_were():
    frame = pd.DataFrame({"x": [1.5, 9.5, 4.5]})

    assert list(described(frame, condition="x0 > 2")[0].row) == [1, 2]
    assert list(described(frame.set_axis(list("pqr")), condition="x0 > 2")[0].index) == ["q", "r"]


def test_features_that_were_fitted_on_a_part_scale_any_other_row():
    frame = pd.DataFrame({"x": [1, 3, np.nan, np.inf], "kind": ["a", "b", "new", None]})

    with open_population(frame, None, ["x", "kind"]) as population:
        features = fit_features(population.where("code < 2"))
        scaled = ", ".join(each.scaled for each in features.all)
        points = population.engine.rows(f"SELECT {scaled} FROM {population.rows}")

    assert [each.name for each in features.all] == ["x", "kind = b"]
    assert points == [(-1, -1), (1, 1), (0, -1), (0, -1)]
