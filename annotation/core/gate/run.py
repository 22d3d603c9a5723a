"""One person's way through the checks. Every verdict is reached here, never in the browser."""

from dataclasses import asdict, dataclass, field
from typing import Any

from annotation.core.gate import fields
from annotation.core.gate.device import Device, display_faults, read_device
from annotation.core.gate.requirements import Requirements
from annotation.core.gate.steps import Step, steps_for
from common.refusal import Refusal


@dataclass
class Progress:
    """Plain JSON values. `earned` and `remembered` map a fingerprint to the steps it passed."""

    turn: int = 0
    device: dict[str, Any] = field(default_factory=dict)
    display_passed: bool = False
    earned: dict[str, list[str]] = field(default_factory=dict)
    remembered: dict[str, list[str]] = field(default_factory=dict)
    results: list[float] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    strikes: int = 0
    gave_up: bool = False


@dataclass
class Run:
    needs: Requirements
    secret: str
    progress: Progress

    @property
    def device(self) -> Device:
        return Device(**self.progress.device)

    @property
    def seed(self) -> str:
        """Decides this round's picture and answer. A reload shows the same round again."""
        return f"{self.secret}:{self.progress.turn}"

    @property
    def remaining(self) -> list[Step]:
        progress = self.progress
        device = progress.device["fingerprint"] if progress.display_passed else ""
        behind = progress.earned.get(device, []) + progress.remembered.get(device, [])
        return [step for step in steps_for(self.needs) if step.key not in behind]

    @property
    def state(self) -> str:
        if self.progress.reasons:
            return "failed"
        return "passed" if self.progress.display_passed and not self.remaining else "open"

    @property
    def step(self) -> Step | None:
        """The test that waits for an answer. The display report comes before any."""
        return self.remaining[0] if self.state == "open" and self.progress.display_passed else None

    @property
    def attempts_left(self) -> int:
        return self.needs.attempts - self.progress.strikes

    @property
    def can_retry(self) -> bool:
        return self.state == "failed" and not self.progress.gave_up and self.attempts_left > 0

    def take(self, message: Any) -> bool:
        """Apply a browser's message. One that is sent twice, or comes late, changes nothing."""
        if fields.field(message, "turn", int) != self.progress.turn:
            return False
        if self.state == "open":
            self._open_turn(message)
        elif self.can_retry:
            self._act(fields.field(message, "action", str))
        else:
            return False
        self.progress.turn += 1
        return True

    def _open_turn(self, message: dict[str, Any]) -> None:
        answer, step = fields.field(message, "answer", dict), self.step
        if step is None:
            self._judge_display(read_device(answer))
            return
        device = read_device(message["display"]) if "display" in message else self.device
        # The link may have been opened elsewhere, and one screen must not pass for another.
        if device.fingerprint != self.device.fingerprint or display_faults(device, self.needs):
            self._judge_display(device)
        else:
            self._judge_round(step, answer)

    def _judge_display(self, device: Device) -> None:
        progress = self.progress
        progress.device, progress.results = asdict(device), []
        progress.reasons = display_faults(device, self.needs)
        progress.display_passed = not progress.reasons
        # Only the latest device's passes are kept, so retrying cannot grow the record.
        progress.earned = {device.fingerprint: progress.earned.get(device.fingerprint, [])}

    def _judge_round(self, step: Step, answer: object) -> None:
        progress = self.progress
        progress.results.append(step.measure(answer, self.seed, self.device))
        faults = step.faults(progress.results)
        if faults is None:
            return
        progress.results, progress.reasons = [], faults
        if faults:
            progress.strikes += step.guessable
        else:
            progress.earned[self.device.fingerprint].append(step.key)

    def _act(self, action: str) -> None:
        if action == "retry":
            self.progress.reasons, self.progress.display_passed = [], False
        elif action == "give_up":
            self.progress.gave_up = True
        else:
            raise Refusal("The action must be 'retry' or 'give_up': reload the page.")

    def lasting_passes(self) -> dict[str, list[str]]:
        """What a later check may skip. Skipped steps are left out, so a pass does expire."""
        lasting = {step.key for step in steps_for(self.needs) if step.lasting}
        return {
            device: [key for key in keys if key in lasting]
            for device, keys in self.progress.earned.items()
        }

    def checklist(self) -> list[dict[str, str]]:
        """Each step's title and status: passed, current, failed or waiting."""
        behind = self.progress.display_passed
        remaining = [step.key for step in self.remaining]
        rows = [("HDR display" if self.needs.hdr else "Display", behind)]
        rows += [(step.title, step.key not in remaining) for step in steps_for(self.needs)]
        ahead = iter(["failed" if self.progress.reasons else "current"])
        return [
            {"title": title, "status": "passed" if passed else next(ahead, "waiting")}
            for title, passed in rows
        ]
