import shutil

import pytest

from tests.support.training import write_release


@pytest.fixture(scope="session")
def quality_release(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("training") / "quality", sources=(2, 1, 1))


@pytest.fixture
def release_copy(quality_release, tmp_path):
    return shutil.copytree(quality_release, tmp_path / "release")
