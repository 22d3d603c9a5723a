import io
import json
import shutil
import subprocess

import pandas as pd
import pytest
from django.core.files.storage import default_storage
from hypothesis import given
from hypothesis import strategies as st

from aggregation.core.release.clips import clip_paths
from aggregation.core.release.splits import split_sources
from aggregation.core.release.sums import files_in
from aggregation.models import Release
from aggregation.services import releases, rows
from aggregation.services.imports import import_study
from aggregation.services.releases import Options, labels_of, local_folder, queue_release
from annotation.models import Rater, Session
from annotation.votes import used_ratings
from common.database import steps
from common.database.statements import insert
from common.jobs.control import retry
from common.refusal import Refusal
from ingest.models import Source
from models_eval.core.training.data import read_release
from studies import services
from tests.support.api import Api
from tests.support.s3 import bucket, s3_endpoint  # noqa: F401
from tests.support.studies import live_study, rated_study

pytestmark = pytest.mark.django_db


def bytes_of(release):
    return {name: (release.folder / name).read_bytes() for name in files_in(release.folder)}


def test_the_votes_give_back_the_scores(build, study, nitjury):
    folder = build(study).folder
    stimuli = pd.read_csv(folder / "stimuli.csv")
    again = pd.read_csv(io.StringIO(nitjury("mos", folder / "ratings.csv").stdout))
    pd.testing.assert_frame_equal(again, stimuli[again.columns], check_exact=True)
    assert len(pd.read_csv(folder / "ratings.csv")) == len(used_ratings(study))
    assert list(pd.read_parquet(folder / "stimuli.parquet").score) == pytest.approx(stimuli.score)
    assert "scores of 20 clips" in nitjury("release", "verify", folder).stdout
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)


@pytest.mark.parametrize(
    ("preset", "method", "column"),
    [
        ("pair", None, "n"),
        ("ccr", None, "n"),
        ("dcr", "sureal", "n"),
        ("acr-hr", "zscore", "dmos"),
        ("quality", "pooled", "unpooled_score"),
    ],
)
def test_every_protocol_verifies_and_withholds(build, researcher, nitjury, preset, method, column):
    release = build(rated_study(researcher, preset, close=True), method=method, withhold=True)
    assert "are withheld" in nitjury("release", "verify", release.folder).stdout
    stimuli = pd.read_csv(release.folder / "stimuli.csv")
    assert (stimuli[column].isna() == (stimuli.split == "test")).all()
    assert labels_of(release)[["score", column]].notna().all(axis=None)


def test_the_same_inputs_give_the_same_bytes(build, study_with_clips):
    first = build(study_with_clips, withhold=True)
    written = bytes_of(first)
    releases.delete_release(first)
    assert not first.folder.exists()
    assert not files_in(first.folder.parent.parent / "media/releases")
    assert bytes_of(build(study_with_clips, withhold=True)) == written


def test_simulated_raters_say_so_in_every_file(build, study):
    for name, content in bytes_of(build(study)).items():
        assert name == "SHA256SUMS" or b"simulated" in content, name


def test_the_datasheet_has_the_studys_own_figures(build, study):
    sheet = (build(study).folder / "DATASHEET.md").read_text()
    sessions = Session.objects.filter(study=study)
    assert f"| Arrived | {sessions.count()} |" in sheet
    assert f"| Used | {sessions.filter(use=True).count()} |" in sheet
    assert f"covers {len(used_ratings(study))} votes" in sheet
    assert study.design.prompt in sheet


def test_nothing_personal_leaves(build, study, researcher, run_jobs, tmp_path):
    Source.objects.update(origin="file:///secret/a.mov", file_name="secret.mov", author="secret")
    Source.objects.update(facts={"path": "/secret/a.mov", "location_tag": True, "codec": "hevc"})
    Session.objects.update(answers={"Your town": "secret"})
    votes = used_ratings(study)
    votes.assign(rater="secret" + votes.rater.astype(str)).to_csv(tmp_path / "v.csv", index=False)
    imported = import_study(tmp_path / "v.csv", "Imported", researcher, file_name="secret.csv")
    run_jobs()
    hidden = [b"secret", study.public_id.encode(), b"location_tag"]
    hidden += [name.encode() for name in Rater.objects.values_list("pseudonym", flat=True)]
    for release in (build(study), build(imported, name="imported")):
        for name, content in bytes_of(release).items():
            assert not [word for word in hidden if word in content], name


def test_clips_need_a_licence_and_consent(build, study_with_clips, nitjury):
    Source.objects.filter(name="clip00").update(licence=" ")
    Source.objects.filter(name="clip01").update(consent=False)
    release = build(study_with_clips)
    with local_folder(release) as folder:
        examples = read_release(folder).examples
        assert nitjury("release", "verify", folder).exit_code == 0
    assert {example.content for example in examples} == {"clip02"}
    assert len(list((folder / "clips").iterdir())) == len(examples)
    for example in examples:
        stored = study_with_clips.stimuli.get(name=example.name).rendition.file
        assert example.clip.read_bytes() == default_storage.open(stored).read()
    sources = pd.read_csv(folder / "sources.csv", keep_default_na=False)
    assert list(sources.held_back) == ["no licence", "no consent", ""]
    assert list(sources.author) == ["Tests", "", "Tests"]
    assert "held back: no consent" in (folder / "README.md").read_text()
    assert not (build(study_with_clips, name="bare", clips=False).folder / "clips").exists()


def test_a_studys_member_gets_no_clips_of_a_collection_not_given(study, stranger):
    study.members.add(stranger)
    with pytest.raises(Refusal, match="not given"):
        queue_release([study], "his", stranger)
    assert queue_release([study], "his", stranger, options=Options(clips=False))


def test_users_text_stays_text(build, researcher, nitjury):
    study = rated_study(researcher, conditions=["=1+1", "@cmd", "reference"], close=True)
    Source.objects.update(licence="=HYPERLINK(1)", title="+1", category="<b>", consent=True)
    folder = build(study, title="<script>x</script>\n---", clips=False).folder
    for path in folder.glob("*.csv"):
        text = pd.read_csv(path).select_dtypes("str")
        assert not any(text[column].str.match(r"[=+@-]").any() for column in text), path.name
    assert "=1+1" in set(pd.read_parquet(folder / "stimuli.parquet").condition)
    assert "<script>" not in (folder / "DATASHEET.md").read_text()
    assert nitjury("release", "verify", folder).exit_code == 0


def test_several_studies_are_scored_together(build, study, researcher, nitjury):
    second = rated_study(researcher, collection=study.collection, close=True)
    release = build(study, second)
    assert labels_of(release).n.sum() == len(used_ratings(study)) + len(used_ratings(second))
    assert nitjury("release", "verify", release.folder).exit_code == 0
    with pytest.raises(Refusal, match="names different clips"):
        build(study, rated_study(researcher, close=True), name="mixed")
    with pytest.raises(Refusal, match="differ in protocol"):
        build(study, rated_study(researcher, "acr", close=True), name="mixed")


def test_the_next_version_keeps_the_splits(build, study):
    first = build(study)
    second = build(study, name="set-v2", previous=first, seed=3)
    assert (second.version, second.manifest["previous"]) == (2, "set")
    assert labels_of(second).split.equals(labels_of(first).split)
    assert not labels_of(build(study, name="other", seed=3)).split.equals(labels_of(first).split)
    with pytest.raises(Refusal, match="already follows"):
        build(study, name="fork", previous=first)
    with pytest.raises(Refusal, match="rests on it"):
        releases.delete_release(first)


def test_near_duplicates_and_equal_files_share_a_split(build, study):
    first = labels_of(build(study)).groupby("split").content.first()
    train, val, test = (Source.objects.get(name=first[key]) for key in ("train", "val", "test"))
    unrated = Source.objects.create(collection=study.collection, name="between")
    unrated.near_duplicates.add(train, test)
    Source.objects.filter(pk__in=[val.pk, test.pk]).update(sha256="a" * 64)
    labels = labels_of(build(study, name="twins"))
    assert labels[labels.content.isin(first)].split.nunique() == 1


@pytest.mark.parametrize(
    ("sources", "sizes"),
    [(100, [70, 10, 20]), (856, [599, 86, 171]), (3, [1, 1, 1]), (2, [1, 0, 1]), (1, [1, 0, 0])],
)
def test_split_sizes(sources, sizes):
    splits = list(split_sources({str(n) for n in range(sources)}).values())
    assert [splits.count(name) for name in ("train", "val", "test")] == sizes


@given(st.lists(st.tuples(*[st.integers(0, 59).map(str)] * 2), max_size=15), st.integers())
def test_twins_stay_together_whatever_the_order(twins, seed):
    names = [str(n) for n in range(60)]
    splits = split_sources(names, seed, twins=twins)
    assert all(splits[one] == splits[other] for one, other in twins)
    assert splits == split_sources(names[::-1], seed, twins=twins[::-1])
    assert abs(list(splits.values()).count("train") - 42) <= 4


@given(st.lists(st.text("aA/._-\\é 1", max_size=4), unique=True))
def test_clip_paths_are_distinct_and_stay_in_their_folder(names):
    paths = clip_paths(names, ["x.MP4"] * len(names)).values()
    assert len({path.lower() for path in paths}) == len(names)
    assert all(path.count("/") == 1 and path.isascii() and "/." not in path for path in paths)


def test_refusals_and_a_failed_name_can_be_used_again(researcher, run_jobs, study, settings):
    empty = live_study(researcher)
    with pytest.raises(Refusal, match="Close it first"):
        queue_release([empty], "a", researcher)
    services.close(empty)
    with pytest.raises(Refusal, match="no usable votes yet"):
        queue_release([empty], "a", researcher)
    with pytest.raises(Refusal, match="lower-case"):
        queue_release([study], "../a", researcher)
    with pytest.raises(Refusal, match="add up to 100"):
        Options(shares=(70, 10, 10))
    queue_release([study], "a", researcher, options=Options(shares=(100, 0, 0), withhold=True))
    run_jobs(may_fail=True)
    assert not list(settings.RELEASES_ROOT.iterdir())
    with pytest.raises(Refusal, match="not built"):
        releases.publish(Release.objects.get())
    queue_release([study], "a", researcher)
    with pytest.raises(Refusal, match="already"):
        queue_release([study], "a", researcher)


def test_a_release_lives_in_the_bucket(build, study, bucket, settings, client, nitjury):  # noqa: F811
    options = {"bucket_name": bucket.name, "endpoint_url": settings.S3_ENDPOINT_URL}
    backend = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    settings.S3_BUCKET, settings.STORAGES = bucket.name, settings.STORAGES | {"default": backend}
    release = build(study, withhold=True)
    assert not release.folder.exists()
    assert labels_of(release).score.notna().all()
    with local_folder(release) as folder:
        assert nitjury("release", "verify", folder).exit_code == 0
    releases.publish(release)
    assert bucket.name in client.get("/releases/set/files/stimuli.csv").url


def test_a_lost_or_outdated_folder_is_fetched_again(build, study):
    release = build(study)
    written = bytes_of(release)
    shutil.rmtree(release.folder)
    with local_folder(release) as folder:
        assert bytes_of(release) == written
        assert json.loads((folder / "release.json").read_text())["format"] == 1
    (folder / "SHA256SUMS").write_text("of a deleted release that had this name")
    with local_folder(release):
        assert bytes_of(release) == written


def test_imported_votes_without_sources_get_a_warning(
    build, researcher, run_jobs, nitjury, tmp_path
):
    lines = (f"w{r},00{clip},{(r * clip) % 5 + 1}\n" for r in range(6) for clip in range(5))
    (tmp_path / "votes.csv").write_text("rater,stimulus,score\n" + "".join(lines))
    imported = import_study(tmp_path / "votes.csv", "Imported", researcher)
    run_jobs()
    folder = build(imported, withhold=True).folder
    assert "name no sources" in (folder / "DATASHEET.md").read_text()
    assert "scores of 4 clips" in nitjury("release", "verify", folder).stdout


def test_rows_are_stored_in_steps_and_shown_only_when_whole(
    study_with_clips, researcher, run_jobs, monkeypatch
):
    api, seen = Api(researcher), []

    def insert_and_look(step):
        insert(step)
        seen.append(api.rows("public/clips"))
        api.get(f"releases/{step[0].release_id}/file", 404, path=step[0].clip)
        if len(seen) == 2:
            raise Refusal("The first attempt stops half way.")

    monkeypatch.setattr(rows, "ROWS_PER_TRANSACTION", 5)
    monkeypatch.setattr(steps, "insert", insert_and_look)
    job = queue_release([study_with_clips], "set", researcher)
    run_jobs(may_fail=True)
    retry(job)
    run_jobs()
    assert len(seen) > 3
    assert not any(seen)
    names = [row["stimulus"] for row in api.rows("public/clips")]
    assert names == list(labels_of(Release.objects.get()).stimulus)


def test_a_source_that_comes_back_has_its_first_split(build, study):
    first = build(study)
    tests = study.stimuli.filter(content__in=first.clips.filter(split="test").values("content"))
    tests.update(withdrawn=True)
    second = build(study, name="set-v2", previous=first)
    tests.update(withdrawn=False)
    third = build(study, name="set-v3", previous=second, shares=(100, 0, 0))
    assert labels_of(third).split.equals(labels_of(first).split)


def test_imported_votes_on_unknown_scales_are_not_mixed(build, researcher, run_jobs, tmp_path):
    imported = []
    for top in (5, 100):
        (tmp_path / "v.csv").write_text(f"rater,video,score\nr,a,1\nq,a,{top}\n")
        imported.append(import_study(tmp_path / "v.csv", f"Up to {top}", researcher))
    run_jobs()
    with pytest.raises(Refusal, match="“Up to 100” was imported without a scale"):
        build(*imported)
