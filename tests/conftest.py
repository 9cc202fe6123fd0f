import pytest
from support import Project

from cubemine.warehouse.access import Warehouse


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
