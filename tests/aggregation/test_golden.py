import pandas as pd
import pytest

from aggregation.core.golden import choose_golden
from aggregation.services.golden import set_golden_from_pilot
from aggregation.services.scoring import queue_scoring, scores_table
from common.refusal import Refusal
from portal.pages import admin_url
from tests.support.studies import draft_study, live_study, rated_study

SCORES = pd.DataFrame(
    [
        ("a/1", "a", 10, 0, 20, 9),
        ("a/2", "a", 80, 78, 82, 9),
        ("b/1", "b", 30, 25, 35, 9),
        ("b/2", "b", 40, 20, 60, 9),
        ("c/1", "c", 90, 90, 90, 1),
    ],
    columns=["stimulus", "content", "score", "ci_low", "ci_high", "n"],
)


def test_the_surest_clip_of_each_band_is_chosen():
    assert choose_golden(SCORES, 2) == {"b/1": 30, "a/2": 80}


def test_golden_pairs_have_intervals_that_do_not_touch():
    assert choose_golden(SCORES, 10, pairs=True) == {"a/1": 10, "a/2": 80}


@pytest.mark.parametrize("pairs", [False, True])
def test_a_thin_pilot_is_refused(pairs):
    with pytest.raises(Refusal, match="more votes"):
        choose_golden(SCORES.assign(n=2), 2, pairs=pairs)


@pytest.mark.django_db
def test_a_pilot_sets_golden_clips(client, researcher, stranger, run_jobs):
    pilot = rated_study(researcher)
    queue_scoring(pilot)
    run_jobs()
    scoring = pilot.scorings.get()
    study = live_study(researcher, collection=pilot.collection, simulated=True)
    client.force_login(researcher)
    client.post(admin_url(study, "golden_from_pilot"), {"pilot": scoring.pk, "count": 4})
    golden = dict(study.items.exclude(expected=None).values_list("stimulus__name", "expected"))
    assert len(golden) == 4
    assert golden.items() <= scores_table(scoring).set_index("stimulus").score.to_dict().items()

    with pytest.raises(Refusal, match="real raters"):
        set_golden_from_pilot(draft_study(researcher), scoring)
    with pytest.raises(Refusal, match="scale"):
        set_golden_from_pilot(draft_study(researcher, "acr", simulated=True), scoring)
    theirs = draft_study(stranger, simulated=True)
    client.force_login(stranger)
    sent = client.post(admin_url(theirs, "golden_from_pilot"), {"pilot": scoring.pk, "count": 4})
    assert "Select a valid choice" in sent.text
