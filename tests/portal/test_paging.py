import pytest
from django.core.paginator import Paginator

from common.models import Job
from portal.paging import KeysFirstPaginator


@pytest.mark.django_db
@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize("order", ["-pk", "label", "-owner__username"])
def test_pages_hold_what_djangos_do(researcher, stranger, order, distinct):
    Job.objects.bulk_create(
        Job(label=str(at * 7 % 5), owner=[researcher, stranger][at % 2], attempts_left=at % 3)
        for at in range(23)
    )
    rows = Job.objects.filter(attempts_left__gt=0).select_related("owner").order_by(order, "-pk")
    rows = rows.distinct() if distinct else rows
    ours, theirs = (
        [list(page) for page in kind(rows, 4)] for kind in (KeysFirstPaginator, Paginator)
    )
    assert ours == theirs
    assert len(ours) == 4
