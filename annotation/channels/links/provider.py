"""A plain link or personal invitations. Nobody is called: the researcher pays, from a list."""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlparse

from annotation.channels.interface import Kind, Provider, Report, Status
from annotation.channels.workers import was_turned_down
from annotation.models import Session
from common.refusal import Refusal

PLACEHOLDER = re.compile(r"\{(code|id|status)\}")


class Links(Provider):
    is_market = False
    options = ("currency", "invitations_only", "id_parameter", "redirect_template")
    payable = (Status.SUBMITTED, Status.REJECTED)
    screen_out_routes = {Status.SUBMITTED: Kind.SCREEN_OUT}

    @property
    def market(self) -> str:
        return f"links:{self.channel.pk}"

    @property
    def is_anonymous(self) -> bool:
        return not (self.channel.invitations_only or self.channel.id_parameter)

    def check_terms(self) -> None:
        channel = self.channel
        if channel.invitations_only and channel.id_parameter:
            raise Refusal("An invitation already names its rater. Leave the id parameter empty.")
        if template := channel.redirect_template:
            plain = re.fullmatch(r"https?://[^\s{}\[\]]+", PLACEHOLDER.sub("x", template))
            if not plain or PLACEHOLDER.search(urlparse(template).netloc):
                raise Refusal(
                    "The redirect is not an http(s) address with {code}, {id} or {status} after "
                    "its host. Write it like https://panel.example/done?code={code}."
                )

    def redirect(self, **values: str) -> str:
        template = self.channel.redirect_template
        return PLACEHOLDER.sub(lambda name: quote(values[name[1]], safe=""), template)

    def reports(self) -> Iterator[Report]:
        ended = self.channel.submissions.filter(status=Status.WORKING).exclude(
            session__state=Session.State.ACTIVE
        )
        for submission in ended.select_related("session", "worker"):
            session = submission.session
            finished = session and session.state == Session.State.FINISHED
            owed = finished or (was_turned_down(session) and self.channel.screen_out_cents)
            status = Status.SUBMITTED if owed else Status.RETURNED
            yield Report(submission.remote_id, submission.worker_external_id, status)
