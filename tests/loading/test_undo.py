import pytest
from support import stored_cells

import cubemine
from cubemine import LoadError
from cubemine.warehouse.etl.stored import ledger

MODEL = "facts: {sales: {source: '*.csv', time: day, measures: {amount: sum(amount)}}}\n"


def write(project, name, amount, day=1):
    project.write(name, f"day,amount\n2024-01-0{day},{amount}\n")


def test_undo_holds_files_back_until_they_change(project):
    project.model(MODEL)
    write(project, "a.csv", 1)
    project.load()
    write(project, "a.csv", 2)
    write(project, "b.csv", 10, day=2)
    project.load()
    undone = project.cli("undo", "--format", "json").json["files"]
    assert (undone["changed"], undone["removed"]) == (["a.csv"], ["b.csv"])
    assert project.total("amount") == 1
    assert project.load().files.held == ["a.csv", "b.csv"]
    write(project, "b.csv", 20, day=2)
    project.load()
    assert project.total("amount") == 21
    assert project.cli("status", "--format", "json").json["held"] == ["a.csv"]
    project.load(retry=True)
    assert project.total("amount") == 22
    status = cubemine.status(project.warehouse)
    assert [(past.load, past.undone) for past in status.loads] == [
        (4, False),
        (3, False),
        (2, True),
        (1, False),
    ]
    assert status.held == []


def test_undo_brings_the_earlier_model_back_and_ends_at_the_first_load(project):
    project.model(MODEL)
    write(project, "a.csv", 1)
    project.load()
    project.model(MODEL.replace("sum(amount)", "sum(amount * 5)").replace("sales", "orders"))
    project.load()
    cubemine.undo(project.model_path)
    assert project.query("amount", cube="sales") == [(1,)]
    assert cubemine.undo(project.model_path).facts["sales"].rows == 0
    with pytest.raises(LoadError, match="no load to undo"):
        cubemine.undo(project.model_path)


def test_replaced_rows_are_kept_only_as_far_back_as_undo_reaches(project, monkeypatch):
    monkeypatch.setattr(ledger, "UNDO_DEPTH", 2)
    project.model(MODEL)
    for amount in range(1, 6):
        write(project, "a.csv", amount)
        project.load()
    assert stored_cells(project.warehouse)["amount"] == ["3", "4", "5"]
    for amount in (4, 3):
        cubemine.undo(project.model_path)
        assert project.total("amount") == amount
    with pytest.raises(LoadError, match="cannot be undone"):
        cubemine.undo(project.model_path)


def test_a_dry_run_shows_the_receipt_and_publishes_nothing(project):
    project.model(MODEL)
    write(project, "a.csv", 1)
    assert project.load(dry_run=True).facts["sales"].loaded == 1
    assert not project.warehouse.exists()
    project.load()
    before = project.warehouse.read_bytes()
    write(project, "b.csv", "2.50", day=2)
    receipt = project.cli("load", "--dry-run", "--format", "json").json
    assert (receipt["status"], receipt["facts"]["sales"]["totals"]["amount"]["after"]) == ("dry run", 3.5)
    assert "would take load 1 back" in project.cli("undo", "--dry-run").out
    assert project.warehouse.read_bytes() == before


def test_snapshots_of_a_dimension_do_not_pile_up(project, monkeypatch):
    monkeypatch.setattr(ledger, "UNDO_DEPTH", 1)
    project.model(
        """
        dimensions: {market: {source: stores.csv, key: id, levels: [region, id]}}
        facts: {sales: {source: a.csv, dimensions: [market], measures: {rows: count(*)}}}
        """
    )
    project.write("a.csv", "id\n1\n2\n")
    for rows in ("1,a\n2,closed\n", "1,b\n", "1,c\n", "1,d\n"):
        project.write("stores.csv", "id,region\n" + rows)
        project.load()
    assert stored_cells(project.warehouse)["region"] == ["c", "closed", "d"]
    cubemine.undo(project.model_path)
    assert project.query(by="region") == [("c", 1), ("closed", 1)]


@pytest.mark.parametrize("cell", ["2024-03-01", "abc"])
def test_undo_can_take_out_the_only_values_of_a_column(project, cell):
    project.model("facts: {sales: {source: '*.csv', time: day, measures: {latest: max(note)}}}")
    project.write("a.csv", f"day,note\n2024-01-01,{cell}\n")
    project.load()
    cubemine.undo(project.model_path)
    assert project.total("latest") is None
    project.write("a.csv", "day,note\n2024-01-01,7\n")
    project.load()
    assert project.total("latest") == 7
