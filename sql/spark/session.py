"""A Spark session of our own, so that no setting or view of the user's is touched."""

from __future__ import annotations

import atexit
import os
import re
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from cubemine.sql.errors import EngineError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

Frame = Any
"""A Spark DataFrame, classic or Connect."""

_SETTINGS = {
    # Overflow and failed casts are errors, and no decimal is rounded to make room.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "false",
    # Users' text stays as it is: `${name}` is no variable, and quoting is what sqlglot expects.
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.groupByAliases": "true",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.lateralColumnAlias.enableImplicitResolution": "true",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.session.timeZone": "UTC",
    # A missing or damaged file must not pass for one without rows.
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    # The planner would try every way to rename a filter's columns, which never ends for 16 words of a bitmap.
    "spark.sql.constraintPropagation.enabled": "false",
    # Looking up each of an export's files is no work for a cluster.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "5000",
}
_ACTIVATING = threading.Lock()


def start_spark() -> Any:
    """The session that Spark's own configuration describes. With none, a local one that only we can reach."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise UnsupportedError("Spark needs pyspark. Install `cubemine[spark]`.") from None
    try:
        with _quietly():
            return SparkSession.getActiveSession() or _new_session()
    except Exception as error:
        raise EngineError(
            f"Spark did not start: {_cause(error)} It needs Java 17 or later, or SPARK_REMOTE=sc://HOST."
        ) from error


def _new_session() -> Any:
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    # It would print each error a second time, with a page of Java.
    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    if "SPARK_REMOTE" not in os.environ:
        _start_context()
        return SparkSession.builder.getOrCreate()
    from pyspark.sql.connect.client.retries import DefaultPolicy

    spark = SparkSession.builder.getOrCreate()
    # By default, a wrong address would be tried for ten minutes.
    spark.client.set_retry_policies([DefaultPolicy(max_retries=4)])
    return spark


def _start_context() -> None:
    from pyspark import SparkConf, SparkContext

    # Only once Java runs does a SparkConf hold spark-defaults.conf.
    SparkContext._ensure_initialized()
    settings = SparkConf()
    defaults = {"spark.ui.enabled": "false", "spark.log.level": "FATAL"}
    if re.fullmatch(r"local(\[.*\])?", settings.get("spark.master", "local")):
        defaults |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    for name, value in defaults.items():
        settings.setIfMissing(name, value)
    SparkContext.getOrCreate(settings.set("spark.ui.showConsoleProgress", "false"))


class Session:
    """A clone: it starts with the user's catalogs, credentials and views, and goes its own way."""

    def __init__(self, spark: Any) -> None:
        if not all(hasattr(spark, name) for name in ("sql", "catalog", "createDataFrame")):
            raise UnsupportedError(f"`spark` must be a SparkSession, not {type(spark).__name__}.")
        self._is_classic = "connect" not in type(spark).__module__
        with explaining("start"):
            # This comes first, because a Connect server learns of a session from its first request.
            self.users_time_zone: str = spark.conf.get("spark.sql.session.timeZone")
            if self._is_classic:
                self.spark = type(spark)(spark.sparkContext, spark._jsparkSession.cloneSession())
            else:
                self.spark = spark.cloneSession()
                # `stop` would also end a local server that the user's own session needs.
                weakref.finalize(self, _release, self.spark.client).atexit = False
                # The clone's own hook runs after this one, and would wait many minutes for a stopped server.
                atexit.register(_release, self.spark.client)
            for name, value in _SETTINGS.items():
                self.spark.conf.set(name, value)

    @contextmanager
    def tagged(self, owner: str, step: str) -> Iterator[None]:
        """Mark this thread's jobs, so that `interrupt` finds them and Spark's own pages name their step."""
        tags = (owner, "cubemine-step-" + re.sub(r"[^\w.]", "_", step))
        add, remove, _ = self._tagging
        for tag in tags:
            add(tag)
        try:
            yield
        except KeyboardInterrupt:
            self.interrupt(owner)
            raise
        finally:
            for tag in tags:
                remove(tag)

    @property
    def _tagging(self) -> tuple[Callable[[str], object], ...]:
        """To add a tag, to remove it, and to stop its jobs. A classic session's own tags miss some jobs."""
        if self._is_classic:
            context = self.spark.sparkContext
            return context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        return self.spark.addTag, self.spark.removeTag, self.spark.interruptTag

    def interrupt(self, owner: str) -> None:
        with suppress(EngineError), explaining("interrupt"):
            *_, stop = self._tagging
            stop(owner)

    def upload(self, table: pa.Table, schema: str) -> Frame:
        with _keeping_active_session(self.spark) if self._is_classic else nullcontext():
            # pyspark fails on an Arrow table without rows.
            return self.spark.createDataFrame(table if len(table) else [], schema)

    def hold(self, frame: Frame) -> tuple[Frame, int]:
        """Compute and count rows in one job. A cache would be shared with other sessions, and recomputed."""
        if self._is_classic:
            held = frame.localCheckpoint(eager=False)
            return held, int(_rows_of(held).count())
        # Spark Connect gives the result to the thread's active session, whichever one made it.
        active = type(self.spark)._active_session
        users, active.session = getattr(active, "session", None), self.spark
        try:
            held = frame.localCheckpoint(eager=False)
        finally:
            active.session = users
        return held, int(held.count())

    def let_go(self, held: Frame) -> None:
        """Spark Connect does this itself when a frame is dropped."""
        if self._is_classic:
            _rows_of(held).unpersist(False)


@contextmanager
def _keeping_active_session(clone: Any) -> Iterator[None]:
    """`createDataFrame` makes its session the active one, so the user's own code would get our settings."""
    python, java = type(clone), clone._get_j_spark_session_class(clone._jvm)
    with _ACTIVATING:
        in_python, in_java = python._activeSession, java.getActiveSession()
        try:
            yield
        finally:
            python._activeSession = in_python
            java.setActiveSession(in_java.get() if in_java.isDefined() else None)


def _rows_of(held: Frame) -> Any:
    return held._jdf.queryExecution().analyzed().rdd()


def _release(client: Any) -> None:
    if client.is_closed:
        return
    client.set_retry_policies([])
    with suppress(Exception):
        client.release_session()
    client.close()


@contextmanager
def _quietly() -> Iterator[None]:
    """pyspark warns about versions of pandas, which we never ask it to use, and about old settings."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas|The SQL config")
        yield


@contextmanager
def explaining(step: str) -> Iterator[None]:
    """Spark fails with classes from pyspark, py4j and gRPC, and with pages of Java."""
    try:
        with _quietly():
            yield
    except Exception as error:
        is_sparks = type(error).__module__.startswith(("pyspark", "py4j", "grpc"))
        if not (is_sparks or isinstance(error, ConnectionError)):
            raise
        where = "" if step == "statement" else f" (in step {step})"
        raise EngineError(f"Spark failed: {_cause(error)}{where}") from error


def _cause(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [type(error).__name__]
    classified = (found[0] for line in lines if (found := re.search(r"\[[A-Z_.]{6,}\] .*", line)))
    # Spark's advice is to turn errors into empty values, by a setting that our clone overrides.
    advice = r" SQLSTATE| Use .try_| If necessary set"
    return re.split(advice, next(classified, " ".join(lines[:2])))[0][:600]
