import gc
import os

import pytest
from support import Project

from cubemine.warehouse.access import Warehouse


def pytest_configure(config):
    """Workers inherit this. They fill the cores already, so threads of their own would only queue."""
    if config.getoption("numprocesses"):
        for variable in ("CUBEMINE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ.setdefault(variable, "1")


def pytest_collection_finish():
    # The libraries are imported by now, and need not be searched for garbage again and again.
    gc.freeze()


@pytest.fixture
def project(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, capsys)
    yield project
    Warehouse.at(project.warehouse).release()


@pytest.fixture(scope="session")
def public(tmp_path_factory):
    """public("superstore") is a loaded project that all tests share, so only read it."""
    loaded = {}

    def get(name):
        if name not in loaded:
            project = Project(tmp_path_factory.mktemp(name))
            project.public_model(name)
            project.load()
            loaded[name] = project
        return loaded[name]

    return get
