"""What holds for every method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregation.core.mos import METHODS, mos, split_half
from aggregation.core.mos import votes as votes_module
from common.refusal import Refusal
from tests.support.ratings import Crowd, on_ladder

OWN_METHODS = [name for name in METHODS if name != "ambiguity"]
FIGURES = ["score", "ci_low", "ci_high", "n"]


@pytest.fixture
def votes():
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.uniform(10, 90, 60), "categories", raters=20)
    return on_ladder(crowd.vote(12), 6)


@pytest.mark.parametrize("method", OWN_METHODS)
def test_row_order_types_and_rater_names_change_nothing(votes, method):
    other = votes.sample(frac=1, random_state=0).assign(rater=lambda v: (v.rater * 7) % 20)
    backwards = pd.CategoricalDtype(range(99, -1, -1))
    other = other.astype({"rater": str, "stimulus": backwards, "content": backwards})
    pd.testing.assert_frame_equal(mos(votes, method).stimuli, mos(other, method).stimuli, atol=1e-7)
    assert split_half(votes) == split_half(other)


@pytest.mark.parametrize("method", ["robust", "pooled", "sureal"])
def test_the_size_of_blocks_changes_nothing(votes, method, monkeypatch):
    whole = mos(votes, method).stimuli
    monkeypatch.setattr(votes_module, "BLOCK_VOTES", 50)
    pd.testing.assert_frame_equal(whole, mos(votes, method).stimuli, atol=1e-7)


@pytest.mark.parametrize("method", ["robust", "pooled"])
def test_scores_follow_the_units_of_the_votes(votes, method):
    wide = mos(votes, method).stimuli[FIGURES[:3]]
    narrow = mos(votes.assign(score=votes.score / 25 + 1), method, scale=(1, 5)).stimuli
    assert np.allclose(wide / 25 + 1, narrow[FIGURES[:3]])


def test_intervals_end_at_the_scale_and_not_at_the_extreme_votes():
    scores = {"bad": [13, 30, 20], "fair": [40, 65, 50], "good": [86, 70, 84], "top": [97, 99, 90]}
    votes = pd.DataFrame(scores).melt(var_name="stimulus", value_name="score")
    votes["rater"] = votes.index % 3
    usual, stated, wider = (mos(votes, scale=s).stimuli for s in (None, (0, 100), (0, 200)))
    assert usual.equals(stated)
    assert usual.score.equals(wider.score)
    assert usual.ci_low[0] < 13
    assert usual.ci_high[3] == 100 < wider.ci_high[3]


@pytest.mark.filterwarnings("error")
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 15), st.integers(1, 5)), min_size=1, max_size=60
    )
)
def test_any_small_table_gets_scores_inside_the_votes_and_their_intervals(rows):
    votes = on_ladder(pd.DataFrame(rows, columns=["rater", "stimulus", "score"]), 4)
    for method in OWN_METHODS:
        found = mos(votes, method).stimuli
        assert list(found.stimulus) == sorted(set(votes.stimulus))
        assert not ((found.ci_low > found.score) | (found.ci_high < found.score)).any()
        if method in ("robust", "pooled", "mean"):
            assert found.score.between(votes.score.min(), votes.score.max()).all()


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda v: v.drop(columns="rater"), {}, "no column 'rater'"),
        (lambda v: v[:0], {}, "no votes"),
        (lambda v: v.assign(score=v.score.mask(v.index == 2)), {}, "Vote 3 .* not a number"),
        (lambda v: v.assign(rater=v.rater.mask(v.index == 4)), {}, "Vote 5 has no rater"),
        (lambda v: v.assign(score=v.score.mask(v.index == 6, 101)), {"scale": (0, 100)}, "Vote 7"),
        (lambda v: v.assign(content=v.rater), {}, "more than one content"),
        (lambda v: v, {"method": "median"}, "no method 'median'"),
        (lambda v: v, {"reference": "source"}, "No rated clip"),
        (lambda v: v, {"reference": [0, 1]}, "2 references"),
        (lambda v: v.drop(columns="content"), {"reference": [0]}, "needs each clip's content"),
        (lambda v: v.drop(columns="content"), {"method": "ambiguity"}, "needs each clip's content"),
    ],
)
def test_bad_input_is_refused(votes, spoil, options, message):
    with pytest.raises(Refusal, match=message):
        mos(spoil(votes), **options)


def test_dmos_is_the_difference_from_the_reference_plus_the_top_of_the_scale():
    scores = {"ref": [5, 4, 5, 4], "low": [2, 3, 2, 3], "lone": [1, 2, 1, 2]}
    votes = pd.DataFrame(scores).melt(var_name="stimulus", value_name="score")
    votes = votes.assign(rater=votes.index % 4, content=votes.index // 8, condition=votes.stimulus)
    result = mos(votes, "mean", (1, 5), reference="ref")
    found = result.stimuli.set_index("stimulus")
    assert list(found.dmos[["ref", "low"]]) == [5, 3]
    assert found.dmos_ci_low["ref"] == 5
    assert found.dmos_ci_high["low"] == pytest.approx(3 + np.sqrt(2) * 3.18245 / np.sqrt(12), 1e-5)
    assert np.isnan(found.dmos["lone"])
    assert "1 of 3 stimuli have no reference" in result.warnings[0]
    assert result.stimuli.equals(mos(votes, "mean", (1, 5), reference=["ref"]).stimuli)


@pytest.mark.parametrize("blank", ["", None])
def test_clips_without_a_content_are_not_versions_of_one_source(votes, blank):
    votes["content"] = votes.content.astype(str).mask(votes.content < 2, blank)
    with pytest.raises(Refusal, match="reference '0' has no content"):
        mos(votes, reference=[0, 12])
    assert list(mos(votes, reference=[12]).stimuli.dropna().stimulus) == list(range(12, 18))
    alone = votes.assign(
        content=votes.content.mask(votes.stimulus < 12, votes.stimulus.map("z{}".format))
    )
    assert np.allclose(mos(votes, "pooled").stimuli.score, mos(alone, "pooled").stimuli.score)


def test_split_half_is_high_for_raters_who_agree_and_low_for_noise(votes):
    agreed = split_half(votes)
    assert 0.8 < agreed.low <= agreed.srcc <= agreed.high < 1
    noise = votes.assign(score=np.random.default_rng(0).permutation(votes.score))
    assert abs(split_half(noise).srcc) < 0.3
    assert split_half(votes.assign(rater=0)) is None
