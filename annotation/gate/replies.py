"""What the browser is told about a check."""

from dataclasses import asdict
from typing import Any

from django.urls import reverse

from annotation.core.gate.advice import problem
from annotation.core.gate.run import Run
from annotation.core.gate.steps import Bandwidth, Choice, Decoding, Headroom


def reply(run: Run, url: str) -> dict[str, Any]:
    progress = run.progress
    counted = run.can_retry and progress.display_passed and run.remaining[0].guessable
    return {
        "state": run.state,
        "turn": progress.turn,
        "url": url,
        "step": _step(run, url) if run.state == "open" else None,
        "steps": run.checklist(),
        "problems": [asdict(problem(code, run.device, run.needs)) for code in progress.reasons],
        "can_retry": run.can_retry,
        "attempts_left": run.attempts_left if counted else None,
        "hdr_advice": asdict(problem("no_hdr", run.device, run.needs))
        if run.state == "passed"
        else None,
    }


def _step(run: Run, url: str) -> dict[str, Any]:
    step = run.step
    if step is None:
        return {"name": "display"}
    shown = {"name": step.name, "round": len(run.progress.results) + 1, **step.question(run.seed)}
    if isinstance(step, Decoding | Headroom):
        kind = "bright" if isinstance(step, Headroom) else "moving"
        transfer = "pq" if run.needs.hdr else "sdr"
        shown["clip"] = reverse("annotation:gate-clip", args=[kind, transfer, step.codec])
    if isinstance(step, Bandwidth | Choice):
        shown["file"] = f"{url}file?turn={run.progress.turn}"
    return shown
