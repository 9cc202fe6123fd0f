import threading

import pytest
from web_support import Shop, serving

from cubemine import mining
from cubemine.sql.errors import StoppedError


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Shared by all tests, so only read it."""
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def api(shop):
    with serving(shop.settings()) as client:
        yield client


@pytest.fixture
def endless_rules(monkeypatch):
    """Mining that runs one real statement for ever. The event is set when that is interrupted."""
    stopped = threading.Event()

    def rules(cube, *_, progress, **__):
        progress("Counting for ever", 0)
        with cube.open() as bound:
            try:
                bound.engine.rows("SELECT sum(hash(range)) FROM range(1000000000000)")
            except StoppedError:
                stopped.set()
                raise

    monkeypatch.setattr(mining, "rules", rules)
    return stopped
