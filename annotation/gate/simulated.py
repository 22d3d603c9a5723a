"""Answers for simulated raters, who have no eyes. No view uses this: it reads the database."""

import math
from typing import Any

from django.urls import resolve

from annotation.core.gate.run import Run
from annotation.core.gate.steps import BLIND_SPOT_DEGREES, Choice
from annotation.gate.public import PublicCheck
from annotation.gate.services import find_check

HDR_DISPLAY = {
    "dynamic_range": True,
    "video_dynamic_range": False,
    "width": 1920,
    "height": 1080,
    "pixel_ratio": 2,
    "user_agent": "Simulated rater",
    "touch": False,
}
SDR_DISPLAY = {**HDR_DISPLAY, "dynamic_range": False}


def run_at(url: str) -> Run:
    match = resolve(url)
    token = match.kwargs["token"]
    return find_check(token).as_run() if match.url_name == "gate" else PublicCheck.resume(token).run


def answer_for(reply: dict[str, Any], *, hdr: bool = True) -> dict[str, Any]:
    """What a sharp-eyed person, three screen heights from a good device, would answer."""
    step = reply["step"]
    match step["name"]:
        case "display":
            return HDR_DISPLAY if hdr else SDR_DISPLAY
        case "decoding":
            return {"decoded": step["frames"], "presented": step["frames"]}
        case "bandwidth":
            return {"bytes": step["bytes"], "seconds": 0.01}
    run = run_at(reply["url"])
    if isinstance(run.step, Choice):
        return {"choice": run.step.right_cell(run.seed)}
    height = run.device.screen_short / run.device.pixel_ratio
    return {"offset": 3 * height * math.tan(math.radians(BLIND_SPOT_DEGREES))}
