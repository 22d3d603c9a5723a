"""Take a rater through a session, by the JSON API or in a browser."""

import hashlib
from datetime import timedelta
from functools import cache
from urllib.parse import urlparse

import numpy as np
from django.db.models import F
from django.test import Client

from annotation import tokens
from annotation.models import Role, Session
from common import storage
from ingest.core.picture import Picture
from tests.support.gate import HDR_DISPLAY, pass_gate, pass_gate_on_page
from tests.support.studies import live_study, make_collection
from transcode.core.encode import encode_clip
from transcode.files import new_file_name

CLEAN_PLAYBACK = {"frames": 60, "decision_seconds": 1.5}

# A design with nothing but a few trials that count. Tests turn on what they are about.
BARE = {
    "clips_per_session": 2,
    "training_clips": 0,
    "gold_rate": 0,
    "repeat_rate": 0,
    "trap_rate": 0,
    "quiz": [],
    "questionnaire": [],
    "gate": {"headroom": False, "min_mbps": 0, "min_screen_height": 0},
}


@cache
def _clip_bytes(width, height, frames, fps):
    ramp = np.add.outer(np.arange(height), np.arange(width)) * 400 // (width + height)
    chroma = np.full((height // 2, width // 2), 490, np.uint16)
    pictures = (
        Picture((200 + (ramp + 20 * frame) % 400).astype(np.uint16), chroma, chroma, "pq")
        for frame in range(frames)
    )
    with storage.scratch_folder() as folder:
        encode_clip(pictures, folder / "clip.mp4", fps=fps)
        return (folder / "clip.mp4").read_bytes()


def playable_collection(owner, *, sources=4, width=128, height=72, frames=4, fps=10):
    """Renditions whose files exist and play. They are all the same tiny clip."""
    data = _clip_bytes(width, height, frames, fps)
    facts = {"width": width, "height": height, "frames": frames, "fps": fps}
    facts |= {"duration": frames / fps, "size_bytes": len(data)}
    collection = make_collection(owner, sources, sha256=hashlib.sha256(data).hexdigest(), **facts)
    with storage.scratch_folder() as folder:
        (folder / "clip.mp4").write_bytes(data)
        for source in collection.sources.all():
            for rendition in source.renditions.all():
                rendition.file = storage.store(folder / "clip.mp4", new_file_name())
                rendition.save()
    return collection


def bare_study(owner, preset="quality", *, collection=None, **design):
    """A live study of playable clips with the `BARE` design, and any change to it."""
    gate = BARE["gate"] | design.pop("gate", {})
    collection = collection or playable_collection(owner)
    return live_study(owner, preset, collection=collection, **BARE | design | {"gate": gate})


def session_at(url):
    return Session.with_previews.get(pk=tokens.session_id(urlparse(url).path.split("/")[2]))


def good_answer(session):
    """What a careful rater would answer to the trial that is due: more bits look better."""
    design, trial = session.study.design, session.trials.get(position=session.position)
    if trial.role == Role.TRAP:
        return trial.expected
    if trial.expected is not None:
        answer = design.score(trial.expected, trial.other_first)
        return min(design.scale.values, key=lambda value: abs(value - answer))
    if not trial.stimulus:
        return design.scale.values[-1]

    def kbps(stimulus):
        return stimulus.rendition.target_kbps or 10**6

    if design.compares:
        better = kbps(trial.stimulus) > kbps(trial.other)
        return design.score(1 if better else -1, trial.other_first)
    return design.scale.values[sum(kbps(trial.stimulus) > step for step in (300, 600, 1500, 5000))]


def right_answers(session):
    return [question.options.index(question.answer) for question in session.study.design.quiz]


class ApiRater:
    """`ApiRater.arrive(study).finish()`. For a channel's session: `ApiRater(session_path)`."""

    def __init__(self, path, client=None):
        self.path, self.client = urlparse(path).path, client or Client()
        self.refresh()

    @classmethod
    def arrive(cls, study, client=None):
        client = client or Client()
        response = client.post(f"/rate/{study.public_id}/")
        assert response.status_code == 303, response.content
        return cls(response["Location"], client)

    @property
    def session(self):
        return session_at(self.path)

    @property
    def step(self):
        return self.state["step"]

    def refresh(self):
        self.state = self.client.get(self.path + "state").json()
        return self

    def send(self, name, **body):
        """Post, whatever comes of it, and give the response."""
        response = self.client.post(self.path + name, body, "application/json")
        if response.status_code == 200:
            self.state = response.json()
        return response

    def post(self, name, **body):
        response = self.send(name, **body)
        assert response.status_code == 200, response.content
        return self

    def watch(self):
        """Make it so that the due trial's clips have had time to play, without waiting."""
        session = self.session
        played = timedelta(seconds=session.trials.get(position=session.position).duration + 1.5)
        Session.with_previews.filter(pk=session.pk).update(
            turn_started_at=F("turn_started_at") - played
        )
        return self

    def ballot(self, score=None, **playback):
        return {
            "position": self.state["trial"]["position"],
            "score": good_answer(self.session) if score is None else score,
            "playback": CLEAN_PLAYBACK | playback,
            "display": HDR_DISPLAY,
        }

    def vote(self, score=None, **playback):
        return self.watch().post("votes", **self.ballot(score, **playback))

    def go_to(self, step, answer=good_answer):
        """Do everything rightly up to a step. `answer(session)` gives each vote."""
        while self.step not in (step, "end"):
            match self.step:
                case "consent":
                    self.post("consent", agreed=True, device="a laptop")
                case "instructions":
                    self.post("quiz", answers=right_answers(self.session))
                case "gate":
                    pass_gate(self.client, self.state["gate"])
                    self.refresh()
                case "trial":
                    self.vote(answer(self.session))
                case "questionnaire":
                    self.post("questionnaire", answers={})
        assert self.step == step, self.state
        return self

    def finish(self, answer=good_answer):
        return self.go_to("end", answer)


class PageRater:
    """`PageRater(open_page(hdr=True)).arrive(link).finish()` gives the completion code.

    On a page that is already in a session, leave out `arrive`.
    """

    def __init__(self, page):
        self.page = page

    def arrive(self, link):
        self.page.goto(link)
        self.page.get_by_role("button", name="Begin").click()
        self.page.wait_for_url("**/s/*/")
        return self

    @property
    def session(self):
        return session_at(self.page.url)

    def screen(self):
        """Wait until the page wants something. Gives its step, or "vote" or "notice" in a trial."""
        return self.page.wait_for_function(
            """() => {
              const step = document.body?.dataset.step;
              if (step === "end" || step === "gate") return step;
              const shown = document.querySelectorAll("#card form, #panel form");
              const form = [...shown].find((one) => !one.inert && one.checkVisibility());
              if (!form || step !== "trial") return form && step;
              return form.elements.score ? "vote" : form.closest("#card") ? "trial" : "notice";
            }""",
            polling=25,
        ).json_value()

    def press(self):
        self.page.locator("#card form:not([inert]), #panel form:not([inert])").locator(
            ".primary:visible"
        ).click()

    def vote(self, score=None):
        session = self.session
        score = good_answer(session) if score is None else score
        if session.study.design.scale.continuous:
            self.page.get_by_role("slider").fill(f"{score:g}")
        else:
            self.page.locator(f'[name=score][value="{score:g}"]').check()
        self.press()

    def go_to(self, screen):
        """Do everything rightly until this screen is shown."""
        while (shown := self.screen()) not in (screen, "end"):
            if shown == "gate":
                pass_gate_on_page(self.page)
                self.page.wait_for_selector("body:not([data-step=gate])")
            elif shown == "vote":
                self.vote()
            else:
                if shown == "instructions":
                    for question, option in enumerate(right_answers(self.session)):
                        self.page.locator(f'[name="{question}"][value="{option}"]').check()
                self.press()
        assert shown == screen, self.page.inner_text("main")
        return self

    def finish(self):
        return self.go_to("end").page.inner_text("#code")
