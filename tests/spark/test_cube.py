"""The cube's own differential tests and FoodMart's values, on Spark.

CUBEMINE_TEST_SPARK_QUERIES=112 asks as many questions after each change as the tests on DuckDB do.
"""

import os
import random
import runpy
from pathlib import Path

import pytest

import cubemine

pytestmark = pytest.mark.spark

CUBE_TESTS = Path(__file__).parents[1] / "cube"
differential = runpy.run_path(str(CUBE_TESTS / "test_differential.py"))
QUERIES = int(os.environ.get("CUBEMINE_TEST_SPARK_QUERIES", "4"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUBEMINE_TEST_SEEDS", "1"))))
def test_random_queries_agree_with_the_oracle_through_every_change(spark, project, monkeypatch, seed):
    differential["as_if_large"](monkeypatch)
    chance, cube = random.Random(seed), None
    for stage, facts in enumerate(differential["World"](project, chance).states()):
        cubemine.export(project.model_path)
        cube = cube or cubemine.cube(project.model_path, spark=spark)
        oracle = differential["oracle"]["Oracle"](facts)
        for number in range(QUERIES):
            question = differential["random_question"](chance, facts)
            view = differential["as_cube"](cube.without_aggregates() if number % 2 else cube, question)
            differential["check"](view, question, oracle.answer(question), stage)


def test_all_of_mondrians_values(spark, public, tmp_path):
    cubemine.export(public("foodmart").model_path, tmp_path)
    cubes = {name: cubemine.cube(tmp_path, name, spark=spark) for name in ("sales", "inventory")}
    runpy.run_path(str(CUBE_TESTS / "test_foodmart.py"))["check_mondrians_values"](cubes.get)
