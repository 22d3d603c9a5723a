"""Published releases and their boards. A researcher also sees their own here, as others will."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django_filters import CharFilter
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import IsAuthenticatedOrReadOnly

from aggregation.api.releases import PUBLIC_COLUMNS, ReleaseFiles
from aggregation.core.release.options import NAME
from aggregation.models import Release, ReleasedClip
from models_eval.models import Board, Entry, ReportedResult
from models_eval.services import boards
from portal.api.errors import TooOften
from portal.api.fields import Username, columns, showing
from portal.api.views import Rows, operation

REPORTED_COLUMNS = "name citation srcc krcc plcc rmse"
BOARD_COLUMNS = "daily_limit clips sources ceiling problem"
EntryShown = showing(
    Entry,
    "name description kind lower_is_better rank srcc report created_at",
    user=Username(read_only=True, allow_null=True),
    release=serializers.CharField(source="board.release.name"),
)
Ranking = showing(
    Board,
    BOARD_COLUMNS,
    "Ranking",
    entries=EntryShown(many=True, source="standings"),
    reported=showing(ReportedResult, REPORTED_COLUMNS, "ReportedFigures")(many=True),
)
PREDICTIONS = {
    "file": serializers.FileField(help_text="With the columns video and prediction."),
    **columns(Entry, "name description lower_is_better"),
}


class PublicRows(Rows):
    permission_classes = [IsAuthenticatedOrReadOnly]
    path_to_release: str

    def get_queryset(self) -> QuerySet[Any]:
        releases = boards.open_releases(self.request.user).values("pk")
        return self.queryset.filter(**{f"{self.path_to_release}__in": releases})


class PublicReleases(ReleaseFiles, PublicRows):
    queryset, path_to_release = Release.objects.defer("plots"), "pk"
    serializer_class = showing(Release, f"{PUBLIC_COLUMNS} published", "PublicRelease")
    lookup_field, lookup_value_regex = "name", NAME.pattern
    filters = ["task", "published"]
    search_fields = ["name", "title"]

    @operation(gives=Ranking, reads=True)
    def board(self, user: User, release: Release) -> Board:
        """The entries, best first, and apart from them the figures that papers report."""
        board: Any = boards.board_of(release)
        board.standings = boards.standings(board).select_related("user")
        return board

    @operation(PREDICTIONS, gives=EntryShown, status=201)
    def submit(self, user: User, release: Release, **values: Any) -> Entry:
        """Measure predictions for the test split, and rank them. Past the limit this gives 429."""
        try:
            entry = boards.submit(release, user=user, **values)
        except boards.LimitReached as limit:
            raise TooOften(str(limit)) from limit
        return boards.standings(entry.board).get(pk=entry.pk)


class PublicClips(PublicRows):
    """The rows of each release's stimuli.csv. A withheld score is null."""

    queryset, path_to_release = ReleasedClip.objects.all(), "release"
    serializer_class = showing(
        ReleasedClip, "release stimulus content condition split score ci_low ci_high n clip"
    )
    filters = ["content", "condition", "split"]
    own_filters = {"release": CharFilter("release__name", help_text="Its name.")}


class PublicEntries(PublicRows):
    """Entries on boards."""

    queryset = (
        Entry.objects.filter(withdrawn=False)
        .select_related("user", "board__release")
        .defer("plot", "predictions", "draws", "board__release__plots", "board__release__manifest")
    )
    path_to_release, serializer_class = "board__release", EntryShown
    filters = ["kind"]
    own_filters = {"release": CharFilter("board__release__name", help_text="Its name.")}

    @operation()
    def destroy(self, user: User, entry: Entry) -> None:
        """Withdraw an entry of your own, or one on your board."""
        if not boards.may_withdraw(entry, user):
            raise PermissionDenied("Baselines stay, and others' entries are theirs to withdraw.")
        boards.withdraw(entry, user)
