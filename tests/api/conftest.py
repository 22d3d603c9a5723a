import pytest

from tests.support.api import Api, one_of_everything


@pytest.fixture
def api(researcher):
    return Api(researcher)


@pytest.fixture
def owned(researcher):
    return one_of_everything(researcher, "hush")
