import pytest

from tests.support.training import assert_learns, write_release


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("redvqa") / "release")


@pytest.fixture(scope="package")
def trained(release):
    return assert_learns("redvqa", release.parent, release, srcc=0.85)
