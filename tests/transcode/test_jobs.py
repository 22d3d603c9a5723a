import hashlib
import re

import pytest
from django.core.files.storage import default_storage

from common.jobs import control
from common.models import Job
from common.refusal import Refusal
from ingest import services as ingest
from ingest.models import Source
from studies.models import Stimulus
from tests.support.clips import write_clip
from tests.support.renditions import make_collection
from tests.transcode.reading import decoded
from transcode import making, services
from transcode.core.ladders import Ladder, Rung
from transcode.models import Rendition

pytestmark = pytest.mark.django_db

ONE_RUNG = Ladder("one", "av1", (Rung(64, 50),))
TWO_RUNGS = Ladder("two", "av1", (Rung(64, 50), Rung(1080, 200)))


def conditions(collection, name="pq"):
    return set(collection.sources.get(name=name).renditions.values_list("condition", flat=True))


def results(jobs):
    return [Job.objects.get(pk=job.pk).result for job in jobs]


def stored_names():
    return set(
        default_storage.listdir("renditions")[1] if default_storage.exists("renditions") else []
    )


def use_in_a_study(rendition):
    study = Stimulus.study.field.related_model.objects.create(
        name="Study", owner=rendition.source.collection.owner
    )
    Stimulus.objects.create(study=study, rendition=rendition, name="one", content="one")


def test_a_ladder_job_stores_verified_pq_files_under_names_that_tell_nothing(collection, run_jobs):
    jobs = services.queue_ladder(collection, TWO_RUNGS)
    assert [job.queue for job in jobs] == ["media", "media"]
    assert services.is_transcoding(collection)
    assert services.queue_ladder(collection, TWO_RUNGS) == jobs
    run_jobs()
    assert not services.is_transcoding(collection)
    assert conditions(collection, "hlg") == {"reference", "64p_50k", "96p_200k"}
    assert Rendition.objects.filter(condition="96p_200k").first().rung == "1080p_200k"
    for rendition in Rendition.objects.all():
        assert re.fullmatch(r"renditions/[0-9a-f]{32}\.mp4", rendition.file)
        with default_storage.open(rendition.file) as file:
            assert hashlib.file_digest(file, "sha256").hexdigest() == rendition.sha256
        frames = decoded(default_storage.path(rendition.file))
        assert (len(frames), frames[0].color_trc) == (rendition.frames, 16)
        assert rendition.is_reference == (rendition.condition == "reference")


def test_adding_a_rung_encodes_that_rung_alone(collection, run_jobs):
    recipe = services.ladder_recipe(TWO_RUNGS)
    whole = services.estimate(collection, recipe)
    services.queue_ladder(collection, ONE_RUNG)
    run_jobs()
    rest = services.estimate(collection, recipe)
    assert (whole.files, rest.files) == (6, 2)
    assert rest.size_bytes == pytest.approx(2 * 200 * 125 / 3, rel=0.01)
    assert 0 < rest.cpu_seconds < whole.cpu_seconds

    jobs = services.queue_ladder(collection, TWO_RUNGS)
    run_jobs()
    assert results(jobs) == [{"encoded": 1, "copied": 0, "kept": 2, "measured": 0}] * 2
    assert services.queue_ladder(collection, TWO_RUNGS) == []


def test_a_cancelled_job_leaves_no_stray_file_and_goes_on_later(collection, run_jobs, monkeypatch):
    collection.sources.filter(name="hlg").delete()
    before, render = stored_names(), making.render
    [job] = services.queue_ladder(collection, TWO_RUNGS)

    def cancelled_after_one(*arguments):
        for made in render(*arguments):
            yield made
            control.cancel(job)

    with monkeypatch.context() as patch:
        patch.setattr(making, "render", cancelled_after_one)
        run_jobs()
    assert len(stored_names() - before) == Rendition.objects.count() == 1
    control.retry(job)
    run_jobs()
    assert results([job]) == [{"encoded": 2, "copied": 0, "kept": 1, "measured": 0}]


def test_the_same_clip_in_another_collection_is_not_encoded_again(collection, run_jobs, tmp_path):
    other = ingest.create_collection("Other", collection.owner)
    ingest.add_file(other, tmp_path / "pq.mp4", collection.owner)
    services.queue_ladder(collection, ONE_RUNG)
    run_jobs()
    jobs = services.queue_ladder(other, ONE_RUNG)
    run_jobs()
    assert results(jobs) == [{"encoded": 0, "copied": 2, "kept": 0, "measured": 0}]
    assert Rendition.objects.values("file").distinct().count() == 6


def test_a_ladder_is_cut_to_the_window_and_to_ten_seconds(researcher, run_jobs, tmp_path):
    collection = ingest.create_collection("Long", researcher)
    clip = write_clip(tmp_path / "long.mp4", frames=30, fps=2)
    ingest.add_file(collection, clip, researcher, "short", trim_start=12, trim_seconds=1)
    ingest.add_file(collection, clip, researcher, "long", trim_seconds=60)
    run_jobs()
    services.queue_ladder(collection, ONE_RUNG)
    run_jobs()
    assert set(Rendition.objects.values_list("source__name", "duration")) == {
        ("short", 1),
        ("long", 10),
    }


def test_renditions_of_two_windows_never_mix(collection, run_jobs):
    services.queue_ladder(collection, TWO_RUNGS)
    run_jobs()
    Source.objects.update(trim_seconds=0.1)
    services.queue_ladder(collection, ONE_RUNG)
    run_jobs()
    assert list(Rendition.objects.values_list("frames", flat=True)) == [3] * 4


def test_another_codec_stutter_and_conversion_are_other_conditions(collection, run_jobs):
    services.queue_ladder(collection, ONE_RUNG)
    services.queue_ladder(collection, Ladder("", "hevc", ONE_RUNG.rungs))
    services.queue_stutter(collection, 3)
    services.queue_conversion(collection, "sdr")
    run_jobs()
    stutter = {f"stutter_{level}" for level in range(8)}
    ladders = {"reference", "64p_50k", "reference_hevc", "64p_50k_hevc"}
    assert conditions(collection) == {*ladders, *stutter, "sdr"}
    worst = Rendition.objects.filter(condition="stutter_7")
    assert sorted(worst.values_list("transfer", flat=True)) == ["hlg", "pq"]
    assert len(set(worst.values_list("seed", flat=True))) == 2


def test_another_seed_replaces_levels_unless_a_study_uses_one(
    collection, run_jobs, django_capture_on_commit_callbacks
):
    services.queue_stutter(collection, 1)
    run_jobs()
    used, unused = Rendition.objects.filter(condition="stutter_7").order_by("source__name")
    use_in_a_study(used)
    kept = set(used.source.renditions.values_list("file", flat=True))
    refused, _ = services.queue_stutter(collection, 2)
    with django_capture_on_commit_callbacks() as callbacks:
        run_jobs(may_fail=True)
    for callback in callbacks:
        callback()
    assert "A study uses" in Job.objects.get(pk=refused.pk).error
    assert set(used.source.renditions.values_list("file", flat=True)) == kept
    assert all(map(default_storage.exists, kept))
    assert unused.source.renditions.get(condition="stutter_7").seed == unused.seed + 1
    assert not default_storage.exists(unused.file)


def test_metrics_are_optional_and_rank_the_reference_first(collection, run_jobs):
    collection.sources.filter(name="pq").delete()
    services.queue_ladder(collection, ONE_RUNG)
    run_jobs()
    assert not Rendition.objects.exclude(metrics={}).exists()
    assert len(services.queue_ladder(collection, ONE_RUNG, metrics=True)) == 1
    run_jobs()
    rung, reference = Rendition.objects.order_by("is_reference")
    assert reference.metrics["psnr"] > 48
    assert all(reference.metrics[name] > rung.metrics[name] for name in ("psnr", "ssim", "vmaf"))
    assert services.queue_metrics(collection) == []


def test_a_collection_with_nothing_accepted_is_refused(researcher):
    with pytest.raises(Refusal, match="no accepted source"):
        services.queue_ladder(make_collection(researcher, sources=0))
