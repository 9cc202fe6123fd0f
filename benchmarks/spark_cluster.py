"""A real Spark cluster on one machine, for tests and benchmarks."""

import os
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

EXECUTORS = 2


@contextmanager
def local_cluster(folder, settings, megabytes=1024):
    """Two executors of one core, each in a process of its own. Everything listens on loopback only."""
    import pyspark
    from pyspark.sql import SparkSession

    # Executors work in Spark's home, so they get one that is not the installed package.
    home = Path(folder, "home")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    defaults = {
        "spark.master": f"local-cluster[{EXECUTORS},1,{megabytes}]",
        "spark.executor.memory": f"{megabytes}m",
        "spark.driver.memory": "2g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "FATAL",
        "spark.sql.shuffle.partitions": str(EXECUTORS),
        "spark.sql.warehouse.dir": str(Path(folder, "tables")),
        "spark.local.dir": str(Path(folder, "local")),
    }
    session = SparkSession.builder.config(map=defaults | settings).getOrCreate()
    try:
        deadline = time.monotonic() + 180
        # The driver counts as one.
        while len(session.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) <= EXECUTORS:
            assert time.monotonic() < deadline, "The executors did not start."
            time.sleep(0.2)
        yield session
    finally:
        session.stop()
