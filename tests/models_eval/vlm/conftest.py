import pytest

from tests.support.training import write_release


@pytest.fixture(scope="session")
def quality_release(tmp_path_factory):
    """Darkened clips: a small random encoder sees that, and cannot tell noise from texture."""
    return write_release(tmp_path_factory.mktemp("vlm") / "quality", "quality", darken=True)


@pytest.fixture(scope="session")
def grading_release(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("vlm") / "grading", "grading")
