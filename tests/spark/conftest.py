"""One small cluster for all of these tests: two executors and a Connect server, on loopback.

CUBEMINE_TEST_SPARK=sc://127.0.0.1:15002 uses a Connect server that is running already.
"""

import os
import runpy
import socket
from pathlib import Path

import pytest

local_cluster = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/spark_cluster.py"))[
    "local_cluster"
]

# On a few hundred rows, compiling takes longer than running.
UNCOMPILED = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}


@pytest.fixture(scope="session")
def connect_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return os.environ.get("CUBEMINE_TEST_SPARK") or f"sc://127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture(scope="session")
def spark(connect_address, tmp_path_factory):
    from pyspark.sql import SparkSession

    if "CUBEMINE_TEST_SPARK" in os.environ:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPARK_REMOTE", connect_address)
            session = SparkSession.builder.config(map=UNCOMPILED).getOrCreate()
            yield session
            session.stop()
        return
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": connect_address.rpartition(":")[2],
        **UNCOMPILED,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with local_cluster(tmp_path_factory.mktemp("spark"), settings) as session:
        yield session


@pytest.fixture(scope="session")
def connect(spark, connect_address):
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(connect_address)
    yield session
    session.stop()
