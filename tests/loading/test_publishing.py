"""Loads go on beside readers, other loads and outside clients."""

import errno
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import cubemine
from cubemine import WarehouseError
from cubemine.warehouse import access

MODEL = "facts: {sales: {source: '*.csv', time: day, measures: {amount: sum(amount), rows: count(*)}}}\n"
FIRST_FILES = {"01.csv": "day,amount\n2024-01-01,1\n2024-01-01,9\n"}
CLIENT = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
print("open", flush=True)
for statement in sys.stdin:
    print(connection.execute(statement).fetchall(), flush=True)
"""


def add_day(project, day):
    project.write(f"{day:02}.csv", f"day,amount\n2024-01-{day:02},1\n2024-01-{day:02},9\n")


@pytest.fixture
def shop(loaded):
    add_day(loaded, 2)
    return loaded


@contextmanager
def outside_client(project, mode):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLIENT, project.warehouse, mode], **pipes) as client:
        assert client.stdout.readline() == "open\n"

        def ask(statement):
            print(statement, file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        yield ask
        client.kill()


def start_load():
    return subprocess.Popen([sys.executable, "-m", "cubemine", "load"], stdout=subprocess.PIPE, text=True)


def test_a_small_change_is_made_in_place_and_an_open_cube_sees_it(shop):
    cube = shop.cube().select("amount")
    assert cube.fetch().values == [(10,)]
    assert shop.load().in_place
    assert cube.fetch().values == [(20,)]
    assert sorted(path.name for path in shop.folder.glob("warehouse.duckdb.*") if path.is_dir()) == []


def test_the_model_can_ask_for_a_copy_which_keeps_the_mode(shop):
    shop.warehouse.chmod(0o640)
    shop.model(MODEL + "publish: copy\n")
    assert not shop.load().in_place
    assert (shop.total("amount"), shop.warehouse.stat().st_mode & 0o777) == (20, 0o640)


def test_a_read_only_client_does_not_stop_a_load(shop):
    with outside_client(shop, "read") as ask:
        assert not shop.load().in_place
        assert ask("SELECT sum(amount) FROM fact_sales") == "[(10,)]"
        assert shop.total("amount") == 20


def test_a_read_only_connection_in_this_process_does_not_stop_a_load(shop):
    with duckdb.connect(shop.warehouse, read_only=True):
        shop.load()
        assert shop.total("amount") == 20
        add_day(shop, 3)
        shop.load()
        assert shop.total("amount") == 30


def test_an_outside_writer_is_waited_for_and_named_and_loses_nothing(shop, monkeypatch):
    monkeypatch.setenv("CUBEMINE_WAIT", "0.1")
    with outside_client(shop, "write") as ask:
        ask("CREATE TABLE mine AS SELECT 42")
        with pytest.raises(WarehouseError, match=r"open for writing elsewhere.*PID \d+"):
            shop.load()
    # The client was killed, so its commit is only in the log, and a reader forces the load onto a copy.
    assert shop.folder.joinpath("warehouse.duckdb.wal").exists()
    with outside_client(shop, "read"):
        assert not shop.load().in_place
    with outside_client(shop, "read") as ask:
        assert ask("SELECT (FROM mine), sum(amount) FROM fact_sales") == "[(42, 20)]"


def test_a_failed_rename_loses_no_commit_that_was_only_in_the_log(shop, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EIO, "Input/output error")

    with outside_client(shop, "write") as ask:
        ask("CREATE TABLE mine AS SELECT 42")
    shop.model(MODEL + "publish: copy\n")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(WarehouseError, match="as it was"):
        shop.load()
    with outside_client(shop, "read") as ask:
        assert ask("SELECT (FROM mine), sum(amount) FROM fact_sales") == "[(42, 10)]"


def test_an_operation_sees_one_state_throughout(shop):
    with shop.cube().open() as bound:
        shop.load()
        assert bound.engine.value("SELECT sum(amount) FROM fact_sales") == 10
        assert shop.total("amount") == 20


def test_an_idle_reader_lets_go(shop, monkeypatch):
    monkeypatch.setattr(access, "IDLE_SECONDS", 0.05)
    assert shop.total("amount") == 10
    deadline = time.monotonic() + 30
    while True:
        try:
            duckdb.connect(shop.warehouse).close()
            break
        except duckdb.Error:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_loads_queue_while_readers_see_only_whole_states(shop):
    cube, seen, done = shop.cube().select("amount", "rows"), [], threading.Event()

    def read():
        while not done.wait(0.03):
            try:
                seen.extend(cube.fetch().values)
            except Exception as error:
                seen.append(error)

    readers = [threading.Thread(target=read) for _ in range(2)]
    for reader in readers:
        reader.start()
    loads = [start_load(), start_load()]
    outputs = [load.communicate()[0] for load in loads]
    add_day(shop, 3)
    shop.load()
    done.set()
    for reader in readers:
        reader.join()
    assert [load.returncode for load in loads] == [0, 0]
    assert sorted("published" in output for output in outputs) == [False, True]
    assert set(seen) <= {(10, 2), (20, 4), (30, 6)}
    assert cube.fetch().values == [(30, 6)]


def test_another_database_is_never_written_to(project):
    project.model(MODEL)
    add_day(project, 1)
    duckdb.connect(project.warehouse).close()
    with pytest.raises(WarehouseError, match="not a cubemine warehouse"):
        project.load()


def test_a_later_format_is_refused(shop):
    with duckdb.connect(shop.warehouse) as connection:
        assert connection.execute("SELECT format_version FROM meta.warehouse").fetchall() == [(1,)]
        connection.execute("UPDATE meta.warehouse SET format_version = 2")
    for action in (shop.load, shop.cube, lambda: cubemine.undo(shop.warehouse)):
        with pytest.raises(WarehouseError, match="Upgrade cubemine"):
            action()
