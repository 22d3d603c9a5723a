import pytest

from ingest import services


@pytest.fixture
def collection(researcher):
    return services.create_collection("Clips", researcher)
