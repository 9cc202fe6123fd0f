import shutil

import pytest
from support import Project


@pytest.fixture(scope="module")
def first_load(request, tmp_path_factory):
    """The test module's MODEL and FIRST_FILES, loaded once."""
    project = Project(tmp_path_factory.mktemp("first_load"))
    project.model(request.module.MODEL)
    for name, content in request.module.FIRST_FILES.items():
        project.write(name, content)
    project.load()
    return project


@pytest.fixture
def loaded(project, first_load):
    """A copy of that project, which a test may change."""
    shutil.copytree(first_load.folder, project.folder, dirs_exist_ok=True)
    return project
