import threading

import pytest

from cubemine.sql import Engine, Limit
from cubemine.sql.errors import EngineError, StoppedError

ENDLESS = "SELECT sum(hash(range)) FROM range(1e15::BIGINT)"


def test_time_runs_out_and_the_engine_serves_on():
    with Engine.in_memory() as engine:
        with pytest.raises(StoppedError, match=r"more than 0\.05 s"), Limit(0.05):
            engine.arrow(ENDLESS)
        assert engine.value("SELECT 1") == 1


def test_cancelling_stops_only_its_own_thread():
    limit, answers = Limit(), []
    with Engine.in_memory() as engine, engine.cursor() as other:

        def elsewhere():
            limit.cancel()
            answers.append(other.value("SELECT count(*) FROM range(30000000) WHERE hash(range) >= 0"))

        thread = threading.Timer(0.05, elsewhere)
        with pytest.raises(StoppedError, match="cancelled"), limit:
            thread.start()
            engine.rows(ENDLESS)
        thread.join()
    assert answers == [30_000_000]


def test_nothing_starts_after_a_cancel_and_other_errors_stay_themselves():
    with Engine.in_memory() as engine, Limit(60) as limit:
        with pytest.raises(EngineError):
            engine.run("SELECT nothing")
        limit.cancel()
        with pytest.raises(StoppedError):
            engine.run("SELECT 1")
