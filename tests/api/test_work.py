"""Each resource's operations, as a researcher's program would use them."""

from django.core.files.uploadedfile import SimpleUploadedFile

from aggregation.models import Release, Scoring
from annotation.models import Channel, LedgerEntry, Rater, Session, Submission
from ingest.models import Source
from models_eval.models import Board, Entry, TrainingRun
from studies.models import Stimulus, Study
from tests.support.api import Api, visitor
from tests.support.boards import as_upload, predictions_for
from tests.support.clips import write_clip
from tests.support.releases import make_labels, make_release
from tests.support.renditions import make_collection
from tests.support.studies import rated_study
from transcode.models import Rendition


def test_clips_are_uploaded_described_and_downloaded(api, run_jobs, tmp_path):
    write_clip(clip := tmp_path / "dusk.mp4", "pq")
    collection = "collections/{id}".format(**api.post("collections", 201, name="Clips"))
    clips = [SimpleUploadedFile("dusk.mp4", clip.read_bytes()), SimpleUploadedFile("no.mp4", b"")]
    manifest = SimpleUploadedFile("m.csv", b"file,author\ndusk.mp4,Ada\n")
    good, bad = api.upload(f"{collection}/upload", clips=clips, manifest=manifest)
    run_jobs()
    counts = api.get(f"{collection}/source-counts")
    assert counts == {"importing": False, "checking": 0, "accepted": 1, "refused": 1}
    assert api.post(f"{collection}/set-details", licence="CC0-1.0", consent=True) == {"count": 2}
    source = api.patch(f"sources/{good['id']}", title="Dusk")
    assert (source["author"], source["consent"], source["title"]) == ("Ada", True, "Dusk")
    assert api.get(f"sources/{good['id']}/original") == clip.read_bytes()
    assert api.get(f"sources/{good['id']}/thumbnail")[:2] == b"\xff\xd8"
    api.delete(f"sources/{bad['id']}")
    assert Source.objects.count() == 1

    version = SimpleUploadedFile("dusk__grade1.mp4", clip.read_bytes())
    assert len(api.upload(f"{collection}/import-renditions", clips=[version])) == 1
    assert (
        "administrator" in api.post(f"{collection}/import-renditions", 400, location=".")["error"]
    )


def test_an_administrator_imports_a_folder(admin_user, run_jobs, tmp_path):
    write_clip(tmp_path / "dusk.mp4", "pq")
    api = Api(admin_user)
    collection = api.post("collections", 201, name="Clips")["id"]
    job = api.post(f"collections/{collection}/import-clips", 202, location=str(tmp_path))
    run_jobs()
    assert api.get(f"jobs/{job['id']}")["result"] == {"files": 1, "added": 1}


def test_batches_are_estimated_queued_cancelled_and_retried(api, researcher, stranger):
    collection = f"collections/{make_collection(researcher, sources=2, conditions=()).pk}"
    api.post("ladders", 400, name="Mine", rungs="many")
    ladder = api.post("ladders", 201, name="Mine", rungs="360p 200k")["id"]
    others = Api(stranger).post("ladders", 201, name="Theirs", rungs="360p 300k")["id"]
    api.post(f"{collection}/make-ladder", 400, ladder=others)
    api.patch(f"ladders/{ladder}", rungs="360p 200k\n720p 900k")
    assert api.get(f"{collection}/estimate", ladder=ladder)["files"] == 2 * 3
    assert api.get(f"{collection}/estimate", kind="stutter")["files"] == 2 * 8
    jobs = api.post(f"{collection}/make-ladder", 202, ladder=ladder)
    jobs += api.post(f"{collection}/make-stutter", 202)
    jobs += api.post(f"{collection}/convert", 202, to="sdr")
    assert api.rows("jobs", state="queued") == jobs
    assert len(jobs) == 6
    assert api.post(f"jobs/{jobs[0]['id']}/cancel")["state"] == "cancelled"
    assert api.post(f"jobs/{jobs[0]['id']}/retry")["state"] == "queued"


def test_a_renditions_file_comes_in_ranges(api, owned):
    headers = {"Range": "bytes=1-2", "Accept": "video/mp4"}
    part = api.client.get(f"/api/renditions/{owned[Rendition].pk}/video/", headers=headers)
    assert (part.status_code, part.getvalue()) == (206, b"us")


def test_a_study_is_designed_exported_and_taken_through_its_life(api, researcher):
    collection = make_collection(researcher).pk
    api.post("studies", 400, name="Bad", collection=collection, design={"name": "x"})
    assert not Study.objects.exists()
    new = api.post("studies", 201, name="Pilot", collection=collection, preset="acr")
    study = f"studies/{new['id']}"
    design = api.patch(study, design={"votes_per_clip": 4, "gate": {"acuity": True}})["design"]
    assert design["gate"] == new["design"]["gate"] | {"acuity": True}
    toml = api.get(f"{study}/export-toml").decode()
    copy = api.post("studies/create-from-toml", 201, toml=toml, collection=collection)
    assert copy["design"] == api.post(f"{study}/clone", 201)["design"] == design
    other = make_collection(researcher).pk
    assert api.patch(f"studies/{copy['id']}", collection=other)["collection"] == other
    api.delete(f"studies/{copy['id']}")

    assert api.get(f"{study}/preflight")["workload"]["votes"] == 9 * 4
    assert "/s/" in api.post(f"{study}/preview")["url"]
    states = [api.post(f"{study}/{step}")["state"] for step in ("launch", "pause", "resume")]
    assert states == ["live", "paused", "live"]
    api.patch(study, 400, collection=other)
    golden = {"clip00/reference": 5}
    assert api.post(f"{study}/golden-clips", clips=golden)["golden"] == golden
    api.post(f"{study}/extend", votes=1)
    stimulus = Stimulus.objects.first().pk
    assert api.post(f"stimuli/{stimulus}/withdraw")["withdrawn"]
    assert api.get(f"{study}/progress")["progress"]["wanted"] == 8 * 5
    assert not api.post(f"stimuli/{stimulus}/restore")["withdrawn"]


def test_sessions_are_overridden_and_raters_unblocked(api, owned):
    session, rater = owned[Session].pk, f"raters/{owned[Rater].pk}"
    ruling = {"decision": "pay", "value": False, "reason": "Twice"}
    assert api.post(f"sessions/{session}/override", **ruling)["pay"] is False
    assert api.rows("overrides", session=session)[-1].items() >= (ruling | {"by": "ada"}).items()
    assert not api.post(f"{rater}/unblock")["is_blocked"]
    blocked = api.post(f"{rater}/block", reason="Again", leave_out=True)
    assert (blocked["is_blocked"], blocked["used"]) == (True, 0)
    assert [row["lifted_by"] for row in api.rows("blocks")] == ["ada", None]


def test_a_channel_spends_only_what_was_confirmed(api, owned):
    terms = {"provider": "links", "reward_cents": 150, "budget_cents": 3000}
    channel = "channels/{id}".format(**api.post(f"studies/{owned[Study].pk}/recruit", 201, **terms))
    seen = api.get(f"{channel}/costs")["confirmation"]
    api.patch(channel, budget_cents=9000)
    assert "confirmed" in api.post(f"{channel}/launch", 400, confirmed=seen)["error"]
    seen = api.get(f"{channel}/costs")["confirmation"]
    assert api.post(f"{channel}/launch", confirmed=seen)["state"] == "open"
    assert api.post(f"{channel}/set-budget", cents=500)["budget_cents"] == 500
    api.delete(channel, 400)
    assert api.post(f"{channel}/close")["state"] == "closed"


def test_a_request_that_is_sent_again_pays_nothing_more(api, owned):
    submission, channel = f"submissions/{owned[Submission].pk}", f"channels/{owned[Channel].pk}"
    for _ in range(2):
        api.post(f"{submission}/bonus", cents=40, key="first", message="Thanks")
    api.post(f"{submission}/bonus", 400, cents=41, key="first", message="Thanks")
    api.post(f"{submission}/approve")
    api.post(f"{submission}/approve", 400)
    assert [row["amount_cents"] for row in api.rows("ledger")] == [5, 40, 100]
    number = api.post(f"{channel}/make-payment-list", 201)["number"]
    assert b"1.00" in api.get(f"{channel}/payment-list", number=number)
    api.post(f"{channel}/mark-paid", number=number)
    assert api.get(f"{channel}/costs")["spent_cents"] == 145
    assert api.post(f"{channel}/invite", names=["Di", "Ed"]) == {"count": 2}
    assert b"Di," in api.get(f"{channel}/invitations")
    assert api.post(f"{channel}/check-codes", codes=["nope"])[0]["submission"] is None


def test_a_rejected_worker_can_be_erased_once_nothing_is_owed(api, owned):
    submission = f"submissions/{owned[Submission].pk}"
    assert api.post(f"{submission}/reject", message="No work")["reviewed"]
    assert "owed" in api.post(f"{submission}/erase-worker", 400)["error"]
    LedgerEntry.objects.update(state="done")
    Submission.objects.update(status="rejected")
    assert api.post(f"{submission}/erase-worker")["worker"] == ""
    assert api.get(f"raters/{owned[Rater].pk}")["pseudonym"] != "hush"


def test_renditions_are_measured_and_deleted(api, researcher):
    collection = make_collection(researcher, sources=3)
    assert len(api.post(f"collections/{collection.pk}/measure-quality", 202)) == 3
    assert api.post(f"sources/{collection.sources.first().pk}/delete-renditions") == {"count": 3}
    api.delete(f"renditions/{Rendition.objects.first().pk}")
    assert api.post(f"collections/{collection.pk}/delete-renditions") == {"count": 5}


def test_an_administrator_resolves_a_held_entry(admin_user, owned):
    api = Api(admin_user)
    LedgerEntry.objects.update(state="held")
    [entry] = api.rows("ledger", needs_attention=True)
    assert api.post(f"ledger/{entry['id']}/resolve", state="done", note="Seen")["state"] == "done"
    assert api.rows("ledger", needs_attention=True) == []


def test_imported_votes_are_scored(api, run_jobs):
    table = b"who,stimulus,score\na,x,1\nb,x,2\nc,x,3\na,y,4\nb,y,5\nc,y,3\n"
    file = SimpleUploadedFile("lab.csv", table)
    study = api.upload("studies/import-votes", 201, file=file, rater_column="who")
    run_jobs()
    job = api.post(f"studies/{study['id']}/compute-scores", 202, method="mean")
    run_jobs()
    scoring = api.get(f"jobs/{job['id']}")["result"]["scoring"]
    scores = api.rows("scores", scoring=scoring)
    assert (study["name"], {row["name"]: row["score"] for row in scores}) == (
        "lab",
        {"x": 2, "y": 4},
    )
    assert api.get(f"scorings/{scoring}/scores-csv").startswith(b"stimulus,")
    assert (
        Scoring.objects.get(pk=scoring).report
        in api.get(f"scorings/{scoring}/report-html").decode()
    )


def test_a_next_version_keeps_the_options_that_are_left_out(api, researcher, run_jobs):
    studies = [rated_study(researcher, close=True).pk]
    first = api.post("releases", 201, name="api.1", studies=studies, authors="Ada", clips=False)
    run_jobs()
    second = api.post(f"releases/{first['id']}/next-version", 201, name="api.2", studies=studies)
    assert (second["version"], second["options"]) == (2, first["options"])
    assert b"stimuli.csv" in api.get(f"releases/{first['id']}/file", path="SHA256SUMS")
    api.get(f"releases/{first['id']}/file", 404, path="../labels.parquet")


def test_a_label_file_becomes_a_release(api, run_jobs):
    labels = make_labels().rename(columns={"stimulus": "video", "score": "mos"})[["video", "mos"]]
    file = SimpleUploadedFile("labels.csv", labels.to_csv(index=False).encode())
    release = api.upload("releases/import-labels", 201, name="api-labels", file=file)
    run_jobs()
    assert api.get(f"releases/{release['id']}")["manifest"]["stimuli"] == len(labels)
    api.delete(f"releases/{release['id']}")
    assert not Release.objects.exists()


def test_anyone_reads_a_published_release_and_an_account_submits_to_it(api, researcher):
    release, guest = make_release(researcher, "open.v1", sources=60, withheld=True), Api(visitor())
    public, board = "public/releases/open.v1", api.get(f"releases/{release.pk}/leaderboard")["id"]
    guest.get(public, 404)
    api.post(f"releases/{release.pk}/publish")
    api.patch(f"boards/{board}", daily_limit=1)
    api.post("reported-results", 201, board=board, name="Paper", citation="Table 1", srcc=0.9)
    assert Api().get(f"{public}/file", path="stimuli.csv").startswith(b"stimulus,")
    assert {row["score"] for row in Api().rows("public/clips", split="test")} == {None}

    predictions = predictions_for(release, noise=1)
    Api().upload(f"{public}/submit", 401, name="Mine", file=as_upload(predictions))
    entry = guest.upload(f"{public}/submit", 201, name="Mine", file=as_upload(predictions))
    guest.upload(f"{public}/submit", 429, name="More", file=as_upload(predictions))
    ranking = Api().get(f"{public}/board")
    assert (ranking["entries"][0], entry["rank"]) == (entry, 1)
    assert [row["name"] for row in ranking["reported"]] == ["Paper"]
    assert str(Board.objects.get().seed) not in str(ranking)
    assert not {"predictions", "draws", "plot"} & entry.keys()
    guest.delete(f"public/entries/{Entry.objects.get(kind='baseline').pk}", 403)
    guest.delete(f"public/entries/{entry['id']}")
    assert [row["kind"] for row in Api().rows("public/entries", release="open.v1")] == ["baseline"]


def test_runs_are_queued_stopped_and_used(api, owned):
    release, finished = owned[Release], f"training-runs/{owned[TrainingRun].pk}"
    order = {"release": release.pk, "model": "flunet", "preset": "tiny"}
    assert "no clips" in api.post("training-runs", 400, **order)["error"]
    Release.objects.update(manifest=release.manifest | {"clips": 1})
    run = api.post("training-runs", 201, **order)
    api.post(f"training-runs/{run['id']}/stop")
    assert api.get(f"jobs/{run['job']}")["state"] == "cancelled"
    assert api.post(f"training-runs/{run['id']}/resume")["job"] != run["job"]
    api.delete(f"training-runs/{run['id']}", 400)
    assert api.post(f"{finished}/evaluate", 202, release=release.pk)["job"]
    job = api.upload(f"{finished}/score", clips=[SimpleUploadedFile("a.mp4", b"x")])
    assert [row["name"] for row in api.rows("clip-scores", job=job["id"])] == ["a.mp4"]
    assert api.get(f"{finished}/download") == b"hush"
