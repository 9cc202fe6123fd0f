import shutil

import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def oracles_on_one_thread():
    """On small inputs, scikit-learn's threads spend longer waiting than working."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def shop(project, loaded):
    """A test's own copy of the folder that its module has `loaded`."""
    shutil.copytree(loaded, project.folder, dirs_exist_ok=True)
    return project
