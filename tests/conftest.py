import pytest
from click.testing import CliRunner
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers

from tests.support.browser import launch_chromium, open_page  # noqa: F401
from tests.support.needs import SHARED_DATA, missing

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis_settings.load_profile("seeded")
# Hypothesis also draws from the constants of whichever of our modules are imported so far. The
# examples would then depend on the tests that ran before, and it has no setting against that.
providers.is_local_module_file = lambda path: False


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        missing("The reference data is not in ../shared/data.")
    return SHARED_DATA


@pytest.fixture
def nitjury():
    """Call the command line in this process: `nitjury("mos", path).stdout`."""
    from nitjury.cli import main

    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def researcher(django_user_model):
    return django_user_model.objects.create_user("ada", password="ada's password", is_staff=True)


@pytest.fixture
def stranger(django_user_model):
    """A researcher who was given nothing."""
    return django_user_model.objects.create_user("bo", password="bo's password", is_staff=True)


@pytest.fixture
def run_jobs():
    """Do the work of a worker until no job is due. A job's error fails the test unless allowed."""
    from django.utils import timezone

    from common.jobs.runner import run_job
    from common.models import Job

    def run(*, may_fail=False):
        due = Job.objects.filter(state=Job.State.QUEUED).order_by("id")
        while job := due.filter(not_before__lte=timezone.now()).first():
            run_job(job.pk)
            job.refresh_from_db()
            assert may_fail or not job.error, f"{job.kind}: {job.error}"

    return run
