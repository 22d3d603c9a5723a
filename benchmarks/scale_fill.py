"""Fill a new installation as a long, paid study would. `benchmarks.scale_data` runs this.

Finished sessions are written in bulk. Screening, the scoring, the release, the board and the open
sessions' trials come from the product. Every rendition is the same tiny file.
"""

import json
import sys
from datetime import timedelta
from random import Random

from nitjury.commands.database import open_database

open_database()

# ruff: noqa: E402
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.utils import timezone

from aggregation.models import Release
from aggregation.services import releases, scoring
from annotation import clips, screening, trials
from annotation.models import (
    Channel,
    DeviceCheck,
    LedgerEntry,
    Rater,
    Session,
    Submission,
    Trial,
    Worker,
)
from benchmarks import scale_extras
from benchmarks.scale_data import CONDITIONS, RELEASE, SIZES
from common.jobs.runner import run_job
from common.models import Job
from ingest.core.descriptors import DESCRIPTORS
from ingest.core.facts import ClipFacts
from ingest.models import Source
from ingest.services.checking import job_key
from models_eval.services import boards
from studies import services
from tests.support.boards import predictions_for
from tests.support.gate import pass_gate
from tests.support.rating import ApiRater, playable_collection
from tests.support.studies import live_study, make_collection
from transcode.models import Rendition

VOTES_A_CLIP, VOTES_A_SESSION, CLIP_SECONDS, REWARD_CENTS = 35, 40, 10, 200
PLAYBACK = {"frames": 300, "dropped": 0, "stalls": 0, "hidden": 0, "replays": [], "width": 1920}
PLAYBACK |= {"height": 1080, "decision_seconds": 1.873, "start": 41}
random = Random(0)


def execute(sql, *values):
    connection.cursor().execute(sql, values)


def collect(owner, size):
    sample = playable_collection(owner, sources=1).sources.get().renditions.first()
    collection = make_collection(
        owner, size.sources, CONDITIONS, duration=CLIP_SECONDS, size_bytes=sample.size_bytes
    )
    renditions = Rendition.objects.filter(source__collection=collection)
    surplus = renditions.filter(condition="1080p").values("pk")
    renditions.filter(pk__in=surplus[: len(CONDITIONS) * size.sources - size.clips]).delete()
    renditions.update(file=sample.file)
    facts = {"codec": "hevc", "bit_depth": 10, "transfer": "pq", "width": 1920, "height": 1080}
    facts |= {"fps": 30, "frames": 300, "duration": CLIP_SECONDS, "accepted": True}
    sources = list(collection.sources.all())
    for source in sources:
        source.facts, source.sha256 = ClipFacts(**facts).to_json(), random.randbytes(32).hex()
        source.descriptors = {name: random.random() for name in DESCRIPTORS}
        source.category = f"category {source.pk % 10}"
    Source.objects.bulk_update(sources, ["facts", "sha256", "descriptors", "category"], 200)
    done = {"owner": owner, "queue": "media", "state": "succeeded", "attempts_left": 2}
    Job.objects.bulk_create(
        Job(kind=kind, label=source.name, key=key, finished_at=timezone.now(), **done)
        for source in sources
        for kind, key in (
            ("ingest.check", job_key(collection.pk, f"check:{source.pk}:0")),
            ("transcode.make", f"renditions:{collection.pk}:{source.pk}:ladder"),
        )
    )
    return collection


def add_sessions(study, raters, check, **fields):
    """One session for each rater, each with a copy of a passed device check."""
    kept = ["requirements", "progress", "state", "fingerprint"]
    copied = {name: getattr(check, name) for name in kept}
    checks = DeviceCheck.objects.bulk_create(DeviceCheck(**copied) for _ in raters)
    return Session.objects.bulk_create(
        Session(study=study, rater=rater, device_check=own, **fields)
        for rater, own in zip(raters, checks, strict=True)
    )


def answer_trials(condition):
    """A clip's quality, a rater's bias and noise, for the trials that meet an SQL condition."""
    execute(
        "INSERT INTO annotation_vote "
        "(session_id, trial_id, role, stimulus_id, score, fault, seconds, playback, cast_at) "
        "SELECT s.id, t.id, role, stimulus_id, coalesce(expected, "
        "5 + stimulus_id * 7919 %% 60 + rater_id %% 11 + (t.id * t.id %% 10007) %% 25), '', 12, "
        "%s, last_seen_at FROM annotation_session s JOIN annotation_trial t ON session_id = s.id "
        f"WHERE {condition}",
        json.dumps(PLAYBACK),
    )


def rate(study, raters, check):
    stimuli = list(study.stimuli.values_list("pk", flat=True))
    queue = [one for _ in range(VOTES_A_CLIP) for one in random.sample(stimuli, len(stimuli))]
    turns = [raters[n % len(raters)] for n in range(-(-len(queue) // VOTES_A_SESSION))]
    ended = timezone.now() - timedelta(hours=1)
    sessions = add_sessions(
        study,
        turns,
        check,
        channel="links",
        state="finished",
        stage=Session.Stage.DONE,
        position=VOTES_A_SESSION,
        trial_count=VOTES_A_SESSION,
        started_at=ended - timedelta(minutes=10),
        ended_at=ended,
        pay=True,
        use=True,
        measures={"answers": VOTES_A_SESSION, "faults": 0},
    )
    played = json.dumps([clips.plain(study.stimuli.first().rendition)])
    connection.cursor().executemany(
        "INSERT INTO annotation_trial "
        "(session_id, position, role, slot_id, stimulus_id, other_first, clips, duration) "
        f"VALUES (%s, %s, 'test', %s, %s, false, %s, {CLIP_SECONDS})",
        (
            (sessions[at // VOTES_A_SESSION].pk, at % VOTES_A_SESSION, at + 1, stimulus, played)
            for at, stimulus in enumerate(queue)
        ),
    )
    execute(
        "INSERT INTO studies_slot (id, study_id, item_id, holder, rater, other_first, state) "
        "SELECT slot_id, s.study_id, i.id, s.id, rater_id, false, 1 FROM annotation_trial t "
        "JOIN annotation_session s ON s.id = session_id "
        "JOIN studies_item i ON i.stimulus_id = t.stimulus_id"
    )
    answer_trials("state = 'finished'")
    study.items.update(done=VOTES_A_CLIP, need=0, lean=-VOTES_A_CLIP)
    return sessions


def pay(study, raters, sessions):
    channel = Channel.objects.create(
        study=study,
        provider="links",
        state="open",
        title="Rate clips",
        minutes=10,
        reward_cents=REWARD_CENTS,
        budget_cents=2 * REWARD_CENTS * len(sessions),
        launched_at=study.launched_at,
    )
    workers = Worker.objects.bulk_create(
        Worker(market=f"links:{channel.pk}", external_id=f"w{one.pk}", rater=one) for one in raters
    )
    worker_of = {worker.rater_id: worker for worker in workers}
    claimed = {"channel": channel, "status": "approved"}
    submissions = Submission.objects.bulk_create(
        Submission(key=str(one.pk), worker=worker_of[one.rater_id], session=one, **claimed)
        for one in sessions
    )
    paid = {"kind": "approve", "state": "done", "payment_list": 1}
    paid |= {"amount_cents": REWARD_CENTS, "reserved_cents": REWARD_CENTS}
    LedgerEntry.objects.bulk_create(
        LedgerEntry(channel=channel, submission=one, **paid) for one in submissions
    )


def finish(job):
    run_job(job.pk)
    job.refresh_from_db()
    assert job.state == Job.State.SUCCEEDED, job.error


def publish(study):
    services.close(study)
    screening.screen_study(study)
    finish(scoring.queue_scoring(study))
    finish(releases.queue_release([study], RELEASE, study.owner))
    releases.publish(release := Release.objects.get())
    for noise in (3, 6, 9):
        predictions = predictions_for(release, noise)
        boards.post_predictions(release, f"Noise of {noise}", predictions, study.owner)


def go_on_rating(study, raters, check):
    """Open the study again, with raters at every point of their sessions."""
    study.state, study.closed_at = study.State.LIVE, None
    study.save()
    services.extend(study, 10)
    for session in add_sessions(study, raters, check):
        trials.deal(session)
    active = study.sessions.filter(state="active", trial_count__gt=0)
    active.update(position=F("pk") % F("trial_count"), stage=Session.Stage.RATING)
    answer_trials("state = 'active' AND t.position < s.position")
    traps = Trial.objects.filter(session__in=active[:50], role="trap")
    for trap in {str(trial.clips[0]["card"]): trial for trial in traps}.values():
        clips.file_of(trap, 0)  # A study this old has encoded its cards.


def main(size):
    execute("PRAGMA synchronous=OFF")
    execute("PRAGMA cache_size=-400000")
    owner = User.objects.create_user("researcher", is_staff=True)
    User.objects.create_superuser("administrator")
    with transaction.atomic():
        collection = collect(owner, size)
        study = live_study(owner, collection=collection, simulated=True, sessions_per_rater=20)
        arrival = ApiRater.arrive(study, Client(SERVER_NAME="localhost")).go_to("gate")
        pass_gate(arrival.client, arrival.state["gate"])
        check = arrival.session.device_check
        raters = Rater.objects.bulk_create(Rater() for _ in range(size.raters))
        pay(study, raters, rate(study, raters, check))
    publish(study)
    with transaction.atomic():
        go_on_rating(study, raters[: size.rating_now], check)
        scale_extras.add_rulings(study, raters)
        scale_extras.add_market(study, Rater.objects.bulk_create(Rater() for _ in raters))
    scale_extras.add_training_runs(Release.objects.get(), size.raters // 100 + 2)
    connection.close()


main(SIZES[sys.argv[1]])
