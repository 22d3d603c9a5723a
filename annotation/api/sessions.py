from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from rest_framework import serializers

from annotation import raters, screening, sessions
from annotation.channels.erasure import erase
from annotation.dashboard import Dashboard, dashboard
from annotation.models import Block, ClipReport, Override, Rater, Session, Vote
from annotation.tokens import session_url
from portal.api.fields import Username, columns, showing
from portal.api.views import Rows, operation
from studies.models import Study

LEAVE_OUT = {
    "leave_out": serializers.BooleanField(default=False, help_text="Also leave out their votes.")
}
RULING = serializers.BooleanField(allow_null=True, help_text="Null hands it back to screening.")


@dataclass(frozen=True)
class Link:
    url: str


class StudyRating:
    @operation(gives=Dashboard, reads=True)
    def progress(self, user: User, study: Study) -> Dashboard:
        """The votes so far, the way from arrival to use, and whether the study is complete."""
        return dashboard(study)

    @operation(gives=Link)
    def preview(self, user: User, study: Study) -> Link:
        return Link(session_url(sessions.start_preview(study)))


class Sessions(Rows):
    """Each rater's visit, with the decisions whether to pay it and to use its votes."""

    queryset = Session.objects.select_related("device_check")
    serializer_class = showing(
        Session,
        "study rater channel state end_reason code trial_count answers started_at ended_at "
        "pay pay_reasons use use_reasons measures",
        stage=serializers.CharField(source="get_stage_display"),
        device=serializers.DictField(source="device_check.device", allow_null=True),
        gate_failures=serializers.ListField(source="device_check.reasons", allow_null=True),
    )
    filters = ["study", "rater", "state", "channel", "code", "pay", "use"]

    @operation({**columns(Override, "decision reason"), "value": RULING})
    def override(self, user: User, session: Session, **ruling: Any) -> None:
        screening.override(session, by=user, **ruling)


class Overrides(Rows):
    """The log of rulings on sessions."""

    queryset = Override.objects.select_related("by")
    serializer_class = showing(
        Override, "session decision value reason created_at", by=Username(read_only=True)
    )
    filters = ["session", "session__study", "decision"]


class Votes(Rows):
    """Every vote as it was cast. Scores rest on those with use=true, role=test and no fault, on
    clips that are not withdrawn."""

    queryset = Vote.objects.select_related("session").only(
        *(field.name for field in Vote._meta.fields), "session__rater", "session__use"
    )
    serializer_class = showing(
        Vote,
        "session role stimulus other score fault seconds playback cast_at",
        rater=serializers.IntegerField(source="session.rater_id"),
        use=serializers.BooleanField(source="session.use", allow_null=True),
    )
    filters = ["session", "session__study", "session__rater", "session__use", "stimulus", "role"]


class ClipReports(Rows):
    """Raters' word that something is wrong with a clip."""

    queryset = ClipReport.objects.select_related("trial")
    serializer_class = showing(
        ClipReport,
        "reason comment created_at",
        session=serializers.IntegerField(source="trial.session_id"),
        stimulus=serializers.IntegerField(source="trial.stimulus_id", allow_null=True),
        other=serializers.IntegerField(source="trial.other_id", allow_null=True),
    )
    filters = ["trial__session__study", "reason"]


class Raters(Rows):
    """The raters of your studies. The counts are of their sessions there."""

    queryset = Rater.objects.all()
    serializer_class = showing(
        Rater,
        "pseudonym",
        **{name: serializers.IntegerField() for name in ("visits", "finished", "used")},
        is_blocked=serializers.BooleanField(),
    )
    filters = ["pseudonym"]

    def get_queryset(self) -> QuerySet[Rater]:
        return raters.known_to(self.request.user)

    @operation({**columns(Block, "reason"), **LEAVE_OUT}, gives=serializer_class)
    def block(self, user: User, rater: Rater, **values: Any) -> Rater:
        raters.block(rater, user, **values)
        return self.get_object()

    @operation(gives=serializer_class)
    def unblock(self, user: User, rater: Rater) -> Rater:
        raters.unblock(rater, user)
        return self.get_object()

    @operation(LEAVE_OUT, gives=serializer_class)
    def erase_rater(self, user: User, rater: Rater, leave_out: bool) -> Rater:
        erase(rater, user, leave_out_votes=leave_out)
        return self.get_object()


class Blocks(Rows):
    """The log of blocks. One that has not been lifted is in force."""

    queryset = Block.objects.all()
    serializer_class = showing(
        Block,
        "rater reason created_at lifted_at",
        owner=Username(read_only=True),
        by=Username(read_only=True),
        lifted_by=Username(read_only=True, allow_null=True),
    )
    filters = ["rater"]

    def get_queryset(self) -> QuerySet[Block]:
        return raters.blocks_known_to(self.request.user).select_related("owner", "by", "lifted_by")
