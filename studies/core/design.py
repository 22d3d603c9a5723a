"""A study's design: everything that launch freezes."""

import tomllib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from common.refusal import Refusal
from studies.core.protocols import CHECKS_NOTICE, PROTOCOLS, SLIDER_VALUES, Scale
from studies.core.settings import BadSetting, Settings, setting

MAX_VOTES = 10_000
MAX_TOML_CHARACTERS = 2_000_000
KINDS = {
    "ladder": "Bitrate ladders",
    "stutter": "Stutter levels",
    "conversion": "Conversions",
    "imported": "Imported versions",
}
ONLY_FOR = {
    "slider": ("acr", "dcr"),
    "hidden_reference": ("acr",),
    "side_by_side": ("dcr", "ccr", "pair"),
    "ties": ("pair",),
    "anchor": ("pair",),
    "pairs": ("pair",),
    "comparisons_per_source": ("pair",),
    "target_interval": ("acr", "dcr", "ccr"),
    "max_votes_per_clip": ("acr", "dcr", "ccr"),
}
CONSENT = (
    "This is a research study of how people judge video. You will watch short clips and rate "
    "them.\n\nWe record your answers, their timing, and facts about your screen and browser. "
    "Your answers may be published under a pseudonym, without anything that identifies you.\n\n"
    "Some clips are very bright or may flicker. Do not take part if flashing images affect you."
    "\n\nTaking part is your choice, and you may stop at any time. By going on you confirm that "
    "you are 18 or older."
)


@dataclass(frozen=True)
class Question(Settings):
    """Without options, the answer is free text."""

    text: str = setting()
    options: tuple[str, ...] = setting(())

    def check(self) -> None:
        if not self.text:
            raise BadSetting("text", "is empty. Write the question.")
        if len(self.options) == 1 or len(set(self.options) - {""}) < len(self.options):
            raise BadSetting("options", f"of “{self.text:.60}” needs two or more that differ.")


@dataclass(frozen=True)
class QuizQuestion(Question):
    answer: str = setting("")

    def check(self) -> None:
        super().check()
        if self.answer not in self.options:
            raise BadSetting("answer", f"of “{self.text:.60}” must be one of its options.")


@dataclass(frozen=True)
class Gate(Settings):
    hdr: bool = setting(
        True, "Turned off at launch if every clip is SDR.", label="Require an HDR display"
    )
    headroom: bool = setting(
        True, "Raters show that their display gets brighter than white.", label="Headroom test"
    )
    min_screen_width: int = setting(
        0, "Long side, in device pixels.", within=(0, 8192), label="Least screen width"
    )
    min_screen_height: int = setting(
        720, "Short side, in device pixels.", within=(0, 8192), label="Least screen height"
    )
    min_mbps: float = setting(2, "0 skips it.", within=(0, 1000), label="Least bandwidth (Mbit/s)")
    colour_vision: bool = setting(False, label="Colour-vision check")
    acuity: bool = setting(False, label="Acuity check")
    viewing_distance: bool = setting(False, label="Viewing-distance check")
    remember_hours: float = setting(
        24,
        "A returning rater skips what they passed this lately on the same device.",
        within=(0, 8760),
        label="Remember a pass (hours)",
    )


@dataclass(frozen=True)
class Thresholds(Settings):
    max_missed_traps: float = setting(
        0.5, "Share of traps. A session past it is neither paid nor used.", within=(0, 1)
    )
    max_golden_error: float = setting(
        0.25, "Mean distance from the known score, as a share of the scale.", within=(0, 1)
    )
    max_repeat_error: float = setting(
        0.25, "Mean distance between two answers on a clip, as a share of the scale.", within=(0, 1)
    )
    min_spread: float = setting(
        0.03, "Standard deviation of the answers, as a share of the scale.", within=(0, 0.5)
    )
    min_decision_seconds: float = setting(
        0.3, "Median time from a clip's end to the vote.", within=(0, 30)
    )
    max_faulty_trials: float = setting(
        0.4, "Share of trials with a playback fault. Such a trial is never used.", within=(0, 1)
    )
    max_guessing: float = setting(
        0.5,
        "Probability that the answers are guesses, from agreement with others. 1 turns it off.",
        within=(0.05, 1),
    )
    min_usable_sessions: float = setting(
        0.6, "A rater with a smaller share of usable sessions gets no more work.", within=(0, 1)
    )
    max_dropped_frames: float = setting(
        0.05, "Share of a clip's frames that the player may drop.", within=(0, 1)
    )
    max_replays: int = setting(2, "Times that a faulty playback is tried again.", within=(0, 10))


@dataclass(frozen=True)
class Design(Settings):
    protocol: str = setting("acr", choices={key: one.title for key, one in PROTOCOLS.items()})
    slider: bool = setting(False, "0 to 100 with a random start, in place of five points.")
    hidden_reference: bool = setting(
        False, "Raters also rate each source's reference, unmarked, which gives DMOS."
    )
    side_by_side: bool = setting(False, "Two clips play in sync, not one after the other.")
    native_size: bool = setting(
        False, "One clip pixel for each screen pixel, in place of scaling to fit the screen."
    )
    ties: bool = setting(False, "Offer “no difference”.")
    anchor: str = setting("", "The condition that scores 0 JOD.")

    kinds: tuple[str, ...] = setting(
        (), "Tick none to take all.", choices=KINDS, label="Kinds of clip"
    )
    conditions: tuple[str, ...] = setting((), "Tick none to take all.")
    skip_incomplete_sources: bool = setting(
        False, "Leave out sources that lack the clips that the protocol needs."
    )

    question: str = setting("", "Leave empty for the protocol's own.")
    labels: tuple[str, ...] = setting((), "Lowest first. Leave empty for the protocol's own.")
    consent: str = setting(CONSENT, "Use the text that your ethics board approved.")
    instructions: str = setting("", "Leave empty for the protocol's own.")
    quiz: tuple[QuizQuestion, ...] = setting(())
    quiz_attempts: int = setting(3, within=(1, 10))
    questionnaire: tuple[Question, ...] = setting(())

    votes_per_clip: int = setting(
        24,
        "Usable votes for each clip or pair; the first round if adaptive.",
        within=(1, MAX_VOTES),
    )
    target_interval: float = setting(
        0,
        "Keep rating a clip until its 95% interval is this narrow, in scale units. 0 is off.",
        within=(0, 100),
    )
    max_votes_per_clip: int = setting(
        60, "Where a target interval stops asking.", within=(1, MAX_VOTES)
    )
    pairs: str = setting(
        "random", choices={"random": "At random", "active": "The most informative next"}
    )
    comparisons_per_source: int = setting(
        0,
        "Answers for each source. With 0, every pair gets the votes per clip.",
        within=(0, 1_000_000),
    )

    clips_per_session: int = setting(
        40, "Trials that count. Training and checks come on top.", within=(1, 500)
    )
    training_clips: int = setting(3, within=(0, 20))
    sessions_per_rater: int = setting(5, within=(1, 200))
    idle_minutes: float = setting(
        30, "A session that is silent for this long is abandoned.", within=(1, 10_080)
    )
    gold_rate: float = setting(0.1, "Golden clips for each trial that counts.", within=(0, 0.5))
    repeat_rate: float = setting(0.1, "Hidden repeats for each trial that counts.", within=(0, 0.5))
    trap_rate: float = setting(0.05, "Traps for each trial that counts.", within=(0, 0.5))

    gate: Gate = setting(Gate())  # noqa: RUF009
    screening: Thresholds = setting(Thresholds())  # noqa: RUF009

    def check(self) -> None:
        for one in fields(self):
            protocols = ONLY_FOR.get(one.name, PROTOCOLS)
            if self.protocol not in protocols and getattr(self, one.name) != one.default:
                raise BadSetting(one.name, f"is only for {', '.join(protocols)}. Leave it out.")
        count = len(self.scale.values)
        if self.labels and not len(self.labels) == len(set(self.labels) - {""}) == count:
            raise BadSetting("labels", f"needs {count} that differ, lowest first, or none.")
        if self.target_interval and self.max_votes_per_clip < self.votes_per_clip:
            raise BadSetting("max_votes_per_clip", "must be at least the votes per clip.")
        if self.hidden_reference and self.clips_per_session < 4:
            raise BadSetting("clips_per_session", "must be 4 or more with a hidden reference.")
        if len({one.text for one in self.questionnaire}) < len(self.questionnaire):
            raise BadSetting("questionnaire", "has the same question twice. Reword one.")
        if not self.consent:
            raise BadSetting("consent", "is empty. Tell raters what they agree to.")

    @cached_property
    def scale(self) -> Scale:
        protocol = PROTOCOLS[self.protocol]
        values, labels = SLIDER_VALUES if self.slider else protocol.values, protocol.labels
        if self.protocol == "pair":
            labels = ("Left", labels[1], "Right") if self.side_by_side else labels
            values, labels = (values, labels) if self.ties else (values[::2], labels[::2])
        return Scale(values[0], values[-1], self.slider, values, self.labels or labels)

    @property
    def clips_per_trial(self) -> int:
        return PROTOCOLS[self.protocol].clips_per_trial

    @property
    def compares(self) -> bool:
        return PROTOCOLS[self.protocol].compares

    @property
    def needs_reference(self) -> bool:
        return self.hidden_reference or self.protocol in ("dcr", "ccr")

    @property
    def adaptive(self) -> bool:
        return self.target_interval > 0 or self.pairs == "active"

    @property
    def title(self) -> str:
        traits = {
            "0-100 slider": self.slider,
            "hidden reference": self.hidden_reference,
            "side by side": self.side_by_side,
            "ties allowed": self.ties,
        }
        return ", ".join([PROTOCOLS[self.protocol].title, *filter(traits.get, traits)])

    @property
    def prompt(self) -> str:
        return self.question or self._placed(PROTOCOLS[self.protocol].question)

    @property
    def briefing(self) -> str:
        own = self._placed(PROTOCOLS[self.protocol].instructions)
        return self.instructions or f"{own}\n\n{CHECKS_NOTICE}"

    def _placed(self, text: str) -> str:
        if not self.side_by_side:
            return text
        return text.replace("first", "left").replace("second", "right")

    def score(self, answer: float, other_first: bool) -> float:
        """An answer about the second clip as a score of the stimulus, or the other way round."""
        return 0 - answer if self.compares and not other_first else answer

    def comparisons_for(self, conditions: int) -> int:
        """The answers that a source with so many conditions gets in a pair study."""
        every_pair = self.votes_per_clip * conditions * (conditions - 1) // 2
        return self.comparisons_per_source or every_pair

    @property
    def target(self) -> str:
        if self.protocol != "pair":
            votes = f"{self.votes_per_clip} votes a clip"
            if self.target_interval:
                return (
                    f"{votes}, then up to {self.max_votes_per_clip} until its 95% interval is "
                    f"{self.target_interval:g} wide"
                )
            return votes
        chosen = "chosen actively" if self.pairs == "active" else "in random order"
        if self.comparisons_per_source:
            return f"{self.comparisons_per_source:,} answers a source, pairs {chosen}"
        return f"{self.votes_per_clip} answers a pair, {chosen}"


def parse_toml(text: str) -> dict[str, Any]:
    if len(text) > MAX_TOML_CHARACTERS:
        raise Refusal("The file is over 2 MB, which no study needs. Choose a study's TOML file.")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The file is not valid TOML: {error}. Correct it there.") from error
