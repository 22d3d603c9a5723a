"""What gathers around a study over time, so that the pages of those rows are timed too."""

from datetime import timedelta

from django.utils import timezone

from annotation.models import (
    Block,
    Channel,
    ClipReport,
    LedgerEntry,
    Listing,
    Override,
    Submission,
    Trial,
    Worker,
)
from common import storage
from models_eval.core.training.curves import curves_of
from models_eval.core.training.trainer import train
from models_eval.models import ClipScore, Entry, Evaluation, TrainingRun
from tests.support.training import tiny_request, write_release
from transcode.models import SavedLadder


def add_rulings(study, raters):
    """A report on every tenth session, and a researcher's ruling on every hundredth."""
    firsts = list(Trial.objects.filter(position=0, session__state="finished"))
    ClipReport.objects.bulk_create(ClipReport(trial=one, reason="broken") for one in firsts[::10])
    ruling = {"reason": "Looked at by the researcher", "by": study.owner}
    Override.objects.bulk_create(
        Override(session_id=one.session_id, decision="use", value=True, **ruling)
        for one in firsts[::100]
    )
    Block.objects.bulk_create(Block(rater=one, owner=study.owner, **ruling) for one in raters[-9:])
    SavedLadder.objects.create(owner=study.owner, name="Low rates", rungs="360p 100k\n720p 300k")


def add_market(study, raters):
    """A Prolific channel, closed so long ago that no job will call the provider."""
    now = timezone.now()
    channel = Channel.objects.create(
        study=study,
        provider="prolific",
        state="closed",
        title="Rate clips",
        minutes=10,
        reward_cents=200,
        screen_out_cents=20,
        launched_at=now - timedelta(days=90),
        closed_at=now - timedelta(days=60),
        synced_at=now,
    )
    listing = Listing.objects.create(channel=channel, remote_id="0" * 24, withdrawn=True)
    workers = Worker.objects.bulk_create(
        Worker(market="prolific", external_id=f"{one.pk:024x}", rater=one) for one in raters
    )
    claimed = {"channel": channel, "listing": listing, "status": "screened_out"}
    submissions = Submission.objects.bulk_create(
        Submission(key=one.external_id, remote_id=one.external_id, worker=one, **claimed)
        for one in workers
    )
    paid = {"channel": channel, "kind": "screen_out", "state": "done", "amount_cents": 20}
    LedgerEntry.objects.bulk_create(LedgerEntry(submission=one, **paid) for one in submissions)


def add_training_runs(release, count):
    """Copies of one real run of a tiny model. The release itself has no clips to train on."""
    with storage.scratch_folder() as scratch:
        data = write_release(scratch / "release", "fluency")
        folder = train(tiny_request("flunet", scratch / "model", data))
        done = {"curves": curves_of(folder.history), "manifest": folder.manifest}
    done |= {"model": "flunet", "preset": "tiny", "finished_at": timezone.now()}
    runs = TrainingRun.objects.bulk_create(
        TrainingRun(owner=release.owner, release=release, **done) for _ in range(count)
    )
    entry = Entry.objects.first()
    Evaluation.objects.bulk_create(
        Evaluation(run=one, release=release, entry=entry) for one in runs
    )
    ClipScore.objects.bulk_create(
        ClipScore(run=one, name=f"{clip}.mp4", score=clip) for one in runs for clip in range(count)
    )
