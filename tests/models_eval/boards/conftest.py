import pytest

from tests.support.releases import make_release


@pytest.fixture
def release(researcher):
    return make_release(researcher, sources=100, published=True)


@pytest.fixture
def entrant(django_user_model):
    """Signed up, and not a researcher."""
    return django_user_model.objects.create_user("cy", password="cy's password")
