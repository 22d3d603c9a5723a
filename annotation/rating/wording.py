"""What a rater reads when a session ends, or cannot start."""

from annotation.models import Session
from studies.core.design import Design

FAREWELLS = {
    "": ("Thank you", "You have finished, and all of your ratings are saved."),
    "declined": ("You have not joined the study", "Nothing was recorded but your choice."),
    "left": ("You have left the study", "Thank you for your time."),
    "idle": (
        "This session has expired",
        "Nothing happened for a while, so its clips went to other raters.",
    ),
    "quiz": (
        "This study is not a match",
        "The answers to the quiz did not agree with the instructions. Thank you for trying.",
    ),
    "gate": (
        "This device cannot be used",
        "It did not pass the checks that this study needs. Thank you for trying.",
    ),
    "finished": ("No work is left", "Every clip in this study has its ratings. Thank you."),
    "held": ("No work right now", "Other raters hold the last clips. Try again in a while."),
    "limit": ("You have reached your limit", "You have rated all that one person may rate here."),
    "paused": ("This study is not open", "It takes no new raters at the moment."),
    "not_eligible": ("You are not eligible", "This study cannot take you. Thank you."),
}
PREVIEW_FAREWELL = ("End of the preview", "No votes were stored. A rater would get a code here.")


def farewell(session: Session) -> tuple[str, str]:
    if session.preview and session.state == Session.State.FINISHED:
        return PREVIEW_FAREWELL
    return FAREWELLS[session.end_reason]


def clip_names(design: Design) -> list[str]:
    if design.clips_per_trial == 1:
        return [""]
    if design.protocol == "dcr":
        return ["Original", "Clip to rate"]
    return ["Left", "Right"] if design.side_by_side else ["First clip", "Second clip"]
