"""Simulated raters. They call the same HTTP API as a browser, and wait for each clip to play.

They have no eyes, so they look up in the database what a trial shows.
"""

import math
import time
from dataclasses import dataclass
from random import Random
from typing import Any

import httpx
from django.db import connection

from annotation.core.trap import FPS as TRAP_FPS
from annotation.gate.simulated import HDR_DISPLAY, answer_for
from annotation.models import Trial
from annotation.tokens import session_id
from studies.models import Study
from transcode.models import Rendition

SPAMMER_EVERY = 12
DECISION_SECONDS = 0.4


def invented_quality(clip: Rendition) -> float:
    """A plausible score from 0 to 100: each source has its own best, and needs its own bitrate."""
    source = Random(clip.source.name)
    best, needed_kbps = source.uniform(72, 90), source.uniform(250, 700)
    if not clip.target_kbps:
        return best
    sharpness = (min(clip.width, clip.height) / 1080) ** 0.1
    return best * sharpness * math.tanh((clip.target_kbps / needed_kbps) ** 0.7 * 0.75)


@dataclass
class SimulatedRater:
    study: Study
    http: httpx.Client
    number: int

    def __post_init__(self) -> None:
        self.random = Random(self.number)
        self.bias, self.noise = self.random.gauss(0, 6), self.random.uniform(4, 11)
        self.is_spammer = self.number % SPAMMER_EVERY == 1

    def take_part(self) -> None:
        """Go from the study's link to the last page, if there is work."""
        # The client is shared, and another rater's cookie would lead into that rater's session.
        entry = self.http.post(f"/rate/{self.study.public_id}/", headers={"Cookie": ""})
        if entry.status_code == httpx.codes.CONFLICT:
            return
        self.base = entry.headers["Location"]
        try:
            state = self._call(f"{self.base}state")
            while state["step"] != "end":
                state = self._answer(state)
        finally:
            connection.close()

    def _call(self, url: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        reply = self.http.get(url) if body is None else self.http.post(url, json=body)
        return reply.raise_for_status().json()

    def _answer(self, state: dict[str, Any]) -> dict[str, Any]:
        match state["step"]:
            case "consent":
                return self._call(f"{self.base}consent", {"agreed": True})
            case "instructions":
                answers = [item.options.index(item.answer) for item in self.study.design.quiz]
                return self._call(f"{self.base}quiz", {"answers": answers})
            case "gate":
                check = self._call(state["gate"])
                while check["step"]:
                    body = {"turn": check["turn"], "answer": answer_for(check)}
                    check = self._call(check["url"], body)
                return self._call(f"{self.base}state")
            case "trial":
                return self._call(f"{self.base}votes", self._watch_and_vote(state["trial"]))
            case _:
                return self._call(f"{self.base}questionnaire", {"answers": {}})

    def _watch_and_vote(self, due: dict[str, Any]) -> dict[str, Any]:
        started = time.monotonic()
        trial = Trial.objects.select_related("stimulus__rendition__source").get(
            session=session_id(self.base.split("/")[-2]), position=due["position"]
        )
        clip = trial.stimulus.rendition if trial.stimulus else None
        self.http.get(due["clips"][0], follow_redirects=True).raise_for_status()
        time.sleep(max(started + trial.duration + DECISION_SECONDS - time.monotonic(), 0))
        if self.is_spammer:
            score = self.random.uniform(0, 100)
        elif clip is None:  # A trap, which says what to answer.
            score = trial.expected or 0
        else:
            score = self.random.gauss(invented_quality(clip) + self.bias, self.noise)
        return {
            "position": due["position"],
            "score": round(min(max(score, 0), 100)),
            "playback": {"frames": clip.frames if clip else round(trial.duration * TRAP_FPS)},
            "display": HDR_DISPLAY,
        }
