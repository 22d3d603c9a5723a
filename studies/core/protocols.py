"""What sets one protocol apart from another: its scale and its default words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    """`labels[i]` stands at `values[i]`. Both ascend."""

    low: float
    high: float
    continuous: bool
    values: tuple[float, ...]
    labels: tuple[str, ...]

    @property
    def span(self) -> float:
        return self.high - self.low

    def accepts(self, answer: float) -> bool:
        return self.low <= answer <= self.high if self.continuous else answer in self.values


@dataclass(frozen=True)
class Protocol:
    title: str
    clips_per_trial: int
    # In a comparison either clip may come first, and the answer is about the second.
    compares: bool
    values: tuple[float, ...]
    labels: tuple[str, ...]
    question: str
    instructions: str


SLIDER_VALUES = (0, 25, 50, 75, 100)
CHECKS_NOTICE = (
    "Watch each clip to its end. Now and then a clip tells you which answer to give: "
    "give that answer. Otherwise there is no right or wrong; we want your own impression."
)

PROTOCOLS = {
    "acr": Protocol(
        "Absolute category rating (ACR)",
        clips_per_trial=1,
        compares=False,
        values=(1, 2, 3, 4, 5),
        labels=("Bad", "Poor", "Fair", "Good", "Excellent"),
        question="How good is the picture quality of this clip?",
        instructions="You will see short, silent clips, one at a time. Rate the quality of each "
        "picture, and not whether you like what it shows.",
    ),
    "dcr": Protocol(
        "Degradation category rating (DCR)",
        clips_per_trial=2,
        compares=False,
        values=(1, 2, 3, 4, 5),
        labels=(
            "Very annoying",
            "Annoying",
            "Slightly annoying",
            "Perceptible but not annoying",
            "Imperceptible",
        ),
        question="Compared with the original, how is the damage to the second clip?",
        instructions="You will see short, silent clips in pairs. The first clip is the original. "
        "Rate how much any damage in the second clip bothers you.",
    ),
    "ccr": Protocol(
        "Comparison category rating (CCR)",
        clips_per_trial=2,
        compares=True,
        values=(-3, -2, -1, 0, 1, 2, 3),
        labels=(
            "Much worse",
            "Worse",
            "Slightly worse",
            "About the same",
            "Slightly better",
            "Better",
            "Much better",
        ),
        question="How is the picture quality of the second clip, compared with the first one?",
        instructions="You will see short, silent clips in pairs. Rate the picture quality of "
        "the second clip against the first one. Either may be the better one.",
    ),
    "pair": Protocol(
        "Pairwise choice",
        clips_per_trial=2,
        compares=True,
        values=(-1, 0, 1),
        labels=("First", "No difference", "Second"),
        question="Which clip looks better?",
        instructions="You will see two versions of a short, silent clip. Choose the one that "
        "looks better to you.",
    ),
}
