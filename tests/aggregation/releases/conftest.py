import pytest

from aggregation.models import Release
from aggregation.services.releases import Options, queue_release
from tests.support.renditions import make_collection
from tests.support.studies import rated_study


@pytest.fixture(autouse=True)
def own_folders(settings, tmp_path):
    settings.RELEASES_ROOT, settings.MEDIA_ROOT = tmp_path / "releases", tmp_path / "media"
    settings.RELEASES_ROOT.mkdir()


@pytest.fixture
def build(researcher, run_jobs):
    def build_one(*studies, name="set", method=None, previous=None, **options):
        chosen = Options(**options)
        job = queue_release(studies, name, researcher, method, options=chosen, previous=previous)
        run_jobs()
        return Release.objects.get(job=job)

    return build_one


@pytest.fixture
def study(db, researcher):
    """Five sources without licence, four conditions each."""
    return rated_study(researcher, sources=5, bad=0.2, close=True)


@pytest.fixture
def study_with_clips(db, researcher):
    collection = make_collection(researcher, sources=3, playable=True)
    return rated_study(researcher, collection=collection, votes_per_clip=4, close=True)
