import re

import pytest

from common.refusal import Refusal
from models_eval.services import boards
from tests.support.boards import as_upload, predictions_for
from tests.support.releases import make_labels, make_release

pytestmark = pytest.mark.django_db


@pytest.fixture
def secret(researcher):
    return make_release(researcher, sources=30, published=True, withheld=True)


def test_only_rounded_rank_correlations_are_kept(secret, entrant):
    entry = boards.submit(secret, as_upload(predictions_for(secret)), entrant, "mine")
    entry.refresh_from_db()
    assert set(entry.report) == {"n", "sources", "within_source", "srcc", "krcc", "intervals"}
    assert list(entry.report["intervals"]) == ["srcc"] and entry.plot == ""
    figures = [entry.srcc, entry.report["krcc"], *entry.report["intervals"]["srcc"]]
    assert all(value == round(value, 2) for value in [*figures, *entry.board.ceiling.values()])


def test_no_page_has_a_plot_a_slice_or_an_exact_figure(secret, entrant, client):
    entry = boards.submit(secret, as_upload(predictions_for(secret)), entrant, "mine")
    client.force_login(entrant)
    pages = ["", "?sort=rmse", f"{entry.pk}/", "submit/", "template.csv"]
    for address in ["/boards/", *(f"/boards/sample/{page}" for page in pages)]:
        text = client.get(address).text
        assert "sample" in text or "source" in text
        assert not re.search(r"<svg|\d\.\d{3}|RMSE|PLCC|landscape", text), address


def test_a_wild_prediction_tells_no_more_than_a_mild_one(secret, entrant):
    predictions = predictions_for(secret)
    top = max(predictions, key=predictions.get)
    mild = boards.submit(secret, as_upload(predictions), entrant, "mild")
    wild = boards.submit(secret, as_upload(predictions | {top: 1e12}), entrant, "wild")
    assert mild.report == wild.report


def test_predictions_that_single_out_a_clip_are_refused(secret, entrant):
    names = list(predictions_for(secret))
    with pytest.raises(Refusal, match="tied"):
        boards.submit(secret, as_upload(dict.fromkeys(names, 0) | {names[0]: 1}), entrant, "probe")


def test_an_outsider_gets_one_submission_for_ten_labels(secret, entrant, researcher):
    for _ in range(2):
        boards.withdraw(
            boards.submit(secret, as_upload(predictions_for(secret)), entrant, "m"), entrant
        )
    with pytest.raises(boards.LimitReached, match="2 in all"):
        boards.submit(secret, as_upload(predictions_for(secret)), entrant, "m")
    assert boards.check_allowance(boards.board_of(secret), researcher) == 5


def test_a_handful_of_withheld_labels_gets_no_figure_at_all(researcher, client):
    release = make_release(researcher, labels=make_labels(10), published=True, withheld=True)
    assert "would give away the 8 withheld labels" in client.get("/boards/sample/").text
    assert not release.board.entries.exists() and release.board.ceiling is None
