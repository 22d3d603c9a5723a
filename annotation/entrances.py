"""The one place where a recruitment channel takes part in a session.

@entrance("prolific")
class ProlificEntrance(Entrance):
    def ending(self, session):
        return Ending(code="C1ABCDEF", url="https://...", button="Back to Prolific")

return redirect(session_path(sessions.enter(study, rater, channel="prolific")))
"""

from collections.abc import Callable
from dataclasses import dataclass

from annotation.models import Session

OPEN = "open"


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What the last page offers. With `fields`, the button posts them to `url` as a form."""

    code: str = ""
    note: str = ""
    url: str = ""
    button: str = "Continue"
    fields: dict[str, str] | None = None


class Entrance:
    """A way into a study. As it stands it is the open link; a channel overrides what it needs."""

    def admit(self, session: Session) -> None:
        """Raise `Refusal` to turn the rater away, which also undoes the new session.

        It runs in the transaction that makes the session, and never for a resumed one.
        """

    def ended(self, session: Session) -> None:
        """Runs once, in the transaction that ends a session in any state, after screening."""

    def ending(self, session: Session) -> Ending:
        """The last page of a session that ended in any state. It is asked again on each reload."""
        if session.state == Session.State.ABANDONED and session.channel == OPEN:
            return Ending(url=f"/rate/{session.study.public_id}/", button="Start again")
        return Ending(code=session.code)


ENTRANCES: dict[str, Entrance] = {}


def entrance(channel: str) -> Callable[[type[Entrance]], type[Entrance]]:
    def register(kind: type[Entrance]) -> type[Entrance]:
        ENTRANCES[channel] = kind()
        return kind

    return register


def entrance_of(session: Session) -> Entrance:
    return ENTRANCES.get(session.channel, Entrance())
