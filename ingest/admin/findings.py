"""Kinds of accepted source that a researcher should look at before a study."""

from django.db.models import Q

from ingest.models import Source


def findings() -> dict[str, Q]:
    accepted = Q(state=Source.State.ACCEPTED)
    return {
        "near": Q(pk__in=Source.near_duplicates.through.objects.values("from_source")),
        "static": accepted & Q(facts__static=True),
        "uncleared": accepted & (Q(licence="") | Q(consent=False)),
    }
