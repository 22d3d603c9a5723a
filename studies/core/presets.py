"""Whole designs to start from."""

from dataclasses import dataclass

from common.refusal import Refusal
from studies.core.design import Design, Question, QuizQuestion
from studies.core.protocols import CHECKS_NOTICE


@dataclass(frozen=True)
class Preset:
    title: str
    about: str
    design: Design
    # Of a collection with several kinds of clip, the study takes these.
    kinds: tuple[str, ...] = ("ladder", "imported")


def _quiz(judged: str, *others: str) -> tuple[QuizQuestion, ...]:
    obey = "Give that answer"
    return (
        QuizQuestion("What do you judge in this study?", (others[0], judged, others[1]), judged),
        QuizQuestion(
            "A clip tells you which answer to give. What do you do?",
            ("Rate it as usual", "Report it", obey),
            obey,
        ),
    )


QUESTIONNAIRE = (
    Question("How bright is the room that you are in?", ("Dark", "Dim", "Bright")),
    Question("Is there anything that we should know?"),
)
STANDARD = Design(questionnaire=QUESTIONNAIRE)

PRESETS = {
    "quality": Preset(
        "Beyond8Bits quality",
        "One clip at a time on the 0-100 slider, 35 votes a clip.",
        STANDARD.changed(
            slider=True,
            votes_per_clip=35,
            quiz=_quiz("The picture quality", "How interesting the clip is", "The sound"),
        ),
    ),
    "fluency": Preset(
        "FluVid fluency",
        "Smoothness of motion on five levels, 20 votes a clip.",
        STANDARD.changed(
            question="How smooth is the motion in this clip?",
            labels=("Very choppy", "Choppy", "Fairly smooth", "Smooth", "Perfectly smooth"),
            instructions="You will see short, silent clips. Rate how smoothly each one moves, "
            "and ignore sharpness, colour and subject.\n\nWatch three things: the people or "
            "objects in the foreground, the background, and the movement of the camera. "
            f"Freezes, jumps and shaking in any of them count against a clip.\n\n{CHECKS_NOTICE}",
            quiz=_quiz("How smooth the motion is", "How sharp the picture is", "The colours"),
            votes_per_clip=20,
            screening={"max_dropped_frames": 0.01},
        ),
        kinds=("stutter",),
    ),
    "grading": Preset(
        "HDR colour grading",
        "Pairs of versions of one source, side by side, with the SDR version at 0 JOD.",
        STANDARD.changed(
            protocol="pair",
            side_by_side=True,
            anchor="sdr",
            question="Which version has the better colour and contrast?",
            instructions="You will see two versions of a short, silent clip. Choose the one "
            "whose colour, contrast, highlights and shadows look better. The brighter one need "
            f"not be the better one.\n\n{CHECKS_NOTICE}",
            quiz=_quiz("Colour and contrast", "Which version is brighter", "The subject"),
            comparisons_per_source=195,
            trap_rate=0.1,
            gate={"colour_vision": True},
        ),
        kinds=(),
    ),
    "acr": Preset("ACR", "One clip at a time, on five points from Bad to Excellent.", STANDARD),
    "acr-hr": Preset(
        "ACR with hidden reference",
        "As ACR, with each source's reference among the clips, for DMOS.",
        STANDARD.changed(hidden_reference=True),
    ),
    "dcr": Preset(
        "DCR",
        "The reference, then the clip; five points of impairment.",
        STANDARD.changed(protocol="dcr"),
    ),
    "ccr": Preset(
        "CCR",
        "The reference and the clip in either order; seven points from much worse to much better.",
        STANDARD.changed(protocol="ccr"),
    ),
    "pair": Preset(
        "Pairwise choice",
        "Two versions of one source, one after the other; scores in JOD.",
        STANDARD.changed(protocol="pair", votes_per_clip=10, trap_rate=0.1),
    ),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise Refusal(f"There is no preset “{name}”. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name]
