import pytest

from aggregation.core.release.sums import files_in
from aggregation.services.releases import delete_release, labels_of, publish, unpublish
from annotation.imports import add_votes
from common.refusal import Refusal

pytestmark = pytest.mark.django_db
PAGES = ["", "clips/", "clips/?order=best", "clips/?order=worst&split=test"]


def all_that_is_public(release, client):
    files = [f"files/{name}" for name in files_in(release.folder)]
    return {path: client.get(f"/releases/set/{path}").getvalue() for path in PAGES + files}


@pytest.mark.parametrize("method", ["robust", "pooled"])
def test_no_public_byte_depends_on_a_test_vote(build, study, client, researcher, method):
    client.force_login(researcher)
    first = build(study, method=method, withhold=True)
    labels, shown = labels_of(first), all_that_is_public(first, client)
    assert b"Score withheld" in shown["clips/"]
    assert b"stimulus,content" in shown["files/stimuli.csv"]
    delete_release(first)
    is_test = labels.split == "test"
    tests = list(study.stimuli.filter(name__in=labels.stimulus[is_test]))
    sessions = study.sessions.filter(use=True)
    add_votes((one.pk, clip.pk, None, 7 + one.pk % 9) for one in sessions for clip in tests)
    second = build(study, method=method, withhold=True)
    assert all_that_is_public(second, client) == shown
    assert (labels_of(second).score != labels.score)[is_test].all()


def test_one_release_may_not_give_away_anothers_labels(build, study):
    hiding, telling = build(study, withhold=True), build(study, name="open")
    publish(hiding)
    publish(alike := build(study, name="alike", withhold=True, previous=hiding))
    for other in (telling, build(study, name="reshuffled", withhold=True, seed=3)):
        with pytest.raises(Refusal, match="give away"):
            publish(other)
    unpublish(hiding)
    unpublish(alike)
    publish(telling)
    unpublish(telling)
    with pytest.raises(Refusal, match="has made test labels"):
        publish(hiding)
    with pytest.raises(Refusal, match="has been public"):
        delete_release(telling)
