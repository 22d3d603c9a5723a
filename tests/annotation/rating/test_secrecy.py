"""What a rater can reach, and what they can learn from it."""

import io
import json
import os
import re

import av
import numpy as np
import pytest
from django.core.files.storage import default_storage

from annotation.core import trap
from annotation.models import Role, Vote
from studies import services
from tests.support.rating import BARE, ApiRater, bare_study, playable_collection
from tests.support.studies import draft_study
from transcode.models import Rendition

pytestmark = pytest.mark.django_db


@pytest.fixture
def rater(researcher):
    """A session with a trial of each hidden role."""
    design = BARE | {
        "clips_per_session": 4,
        "gold_rate": 0.5,
        "repeat_rate": 0.25,
        "trap_rate": 0.25,
    }
    collection = playable_collection(researcher, sources=6)
    study = draft_study(researcher, "acr", collection=collection, **design)
    services.set_golden_clips(study, {f"source0{n}/reference": 5 for n in range(6)})
    services.launch(study)
    rater = ApiRater.arrive(study).go_to("trial")
    assert {trial.role for trial in rater.session.trials.all()} == {
        "test",
        "gold",
        "repeat",
        "trap",
    }
    return rater


def download(rater):
    response = rater.client.get(rater.state["trial"]["clips"][0])
    assert response.status_code == 200
    return dict(response.headers), b"".join(response.streaming_content)


def test_every_trial_looks_the_same_but_for_its_position(rater):
    states, headers, names, lengths = set(), set(), [], {}
    for trial in rater.session.trials.order_by("position"):
        sent, content = download(rater)
        lengths[trial.role] = sent.pop("Content-Length")
        headers.add(json.dumps(sent))
        names.append(trial.clips[0]["file"])
        shown = rater.state | {"trial": rater.state["trial"] | {"position": 0, "next_clips": []}}
        states.add(json.dumps(shown).replace(f"clips/{trial.position}/", "clips/"))
        with av.open(io.BytesIO(content)) as clip:
            frames = sum(1 for _ in clip.decode(video=0))
        assert frames == (72 if trial.role == Role.TRAP else 4)
        rater.vote()

    assert len(states) == len(headers) == 1
    assert not re.search("source0|360p|720p|reference|gold|trap|repeat", "".join(states | headers))
    assert len(set(names)) == len(names)
    assert len({re.sub("[0-9a-f]", "", name) for name in names}) == 1
    assert lengths["repeat"] != lengths["test"]


def test_copies_for_repeats_and_traps_go_when_the_session_ends(
    rater, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        while rater.step == "trial":
            assert download(rater) == download(rater)
            rater.vote()
    for trial in rater.session.trials.all():
        assert default_storage.exists(trial.clips[0]["file"]) == (trial.role in ("test", "gold"))


def test_a_study_of_imported_h264_gets_traps_in_a_codec_that_the_gate_has_checked(researcher):
    collection = playable_collection(researcher)
    Rendition.objects.update(codec="h264")
    study = bare_study(researcher, collection=collection, clips_per_session=1, trap_rate=0.5)
    rater = ApiRater.arrive(study).go_to("trial").vote()
    with av.open(io.BytesIO(download(rater)[1])) as clip:
        assert clip.streams.video[0].codec_context.codec.canonical_name == "vp9"
    assert "vp9" in rater.session.device_check.requirements["codecs"]


def test_only_the_due_clip_and_the_next_can_be_fetched(rater):
    def reachable():
        paths = [f"{position}/{index}" for position in range(10) for index in (0, 1)]
        return [
            at for at in paths if rater.client.get(f"{rater.path}clips/{at}").status_code == 200
        ]

    assert reachable() == ["0/0", "1/0"]
    rater.vote()
    assert reachable() == ["1/0", "2/0"]
    rater.finish()
    assert reachable() == []


def test_a_clip_is_served_in_ranges(rater):
    response = rater.client.get(rater.state["trial"]["clips"][0], headers={"Range": "bytes=0-1"})
    assert (response.status_code, len(b"".join(response.streaming_content))) == (206, 2)


def test_a_token_opens_no_other_session(researcher):
    study = bare_study(researcher)
    mine, theirs = (ApiRater.arrive(study).go_to("trial").watch() for _ in range(2))
    forged = mine.path.replace(f"/{mine.session.pk}.", f"/{theirs.session.pk}.")
    assert forged not in (mine.path, theirs.path)
    for name in ("", "state", "clips/0/0"):
        assert mine.client.get(forged + name).status_code == 404
    assert mine.client.post(forged + "votes", mine.ballot(), "application/json").status_code == 404
    assert not Vote.objects.exists()


@pytest.mark.parametrize("portrait", [False, True])
def test_a_trap_marks_its_answer_even_if_the_labels_cannot_be_drawn(portrait):
    def row_of_marks(answer):
        labels = ("很差", "差", "一般", "好", "很好")
        look = {"portrait": portrait, "seconds": 3, "codec": "av1", "transfer": "pq"}
        luma = trap.draw(trap.Card(labels=labels, answer=answer, **look)).y
        assert luma.max() == 573, "White is 203 nits: a trap must not dazzle."
        return luma[len(luma) // 2 + 60 :, luma.shape[1] // 2 - 160 :][:, :320]

    for answer in range(5):
        assert np.argmax([fifth.mean() for fifth in np.hsplit(row_of_marks(answer), 5)]) == answer


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="Only Linux has this policy.")
def test_encoding_a_trap_does_not_leave_the_web_thread_real_time(tmp_path):
    look = {"portrait": False, "seconds": 1, "codec": "av1", "transfer": "pq"}
    trap.encode(trap.Card(labels=("Left", "Right"), answer=0, **look), tmp_path / "trap.mp4")
    assert os.sched_getscheduler(0) != os.SCHED_FIFO
