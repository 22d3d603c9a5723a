import numpy as np
import pandas as pd
import pytest

from aggregation.core.mos import mos
from aggregation.core.mos.ladder import ladder_of
from tests.support.ratings import Crowd, chug_like, coverage, on_ladder, rmse, with_conditions


def errors(votes, truth):
    return [rmse(mos(votes, method).stimuli, truth) for method in ("pooled", "robust")]


def test_it_gains_on_ladders_and_keeps_the_unpooled_score(shared_data):
    random = np.random.default_rng(0)
    crowd = Crowd(random, chug_like(random, shared_data, 300), "slider", raters=300)
    votes = on_ladder(crowd.vote(10), 7)
    pooled, robust = (mos(votes, method).stimuli for method in ("pooled", "robust"))
    assert rmse(pooled, crowd.truth) < 0.8 * rmse(robust, crowd.truth)
    assert 0.93 <= coverage(pooled, crowd.truth) <= 0.97
    assert np.allclose(pooled.unpooled_score, robust.score)


@pytest.mark.parametrize("layout", ["crossed", "own conditions", "one content", "some unnamed"])
@pytest.mark.parametrize("levels", [np.arange(10, 90), [25, 75]])
def test_it_does_no_harm_without_structure(layout, levels):
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.choice(levels, 280).astype(float), raters=40)
    votes = on_ladder(crowd.vote(8), 7)
    changes = {
        "own conditions": {"condition": votes.stimulus},
        "one content": {"content": "all"},
        "some unnamed": {
            "content": votes.content.mask(votes.content < 3),
            "condition": votes.condition.mask(votes.condition == 1),
        },
    }
    pooled, robust = errors(votes.assign(**changes.get(layout, {})), crowd.truth)
    assert pooled < 1.02 * robust


def test_a_broken_encode_keeps_its_own_low_score(shared_data):
    random = np.random.default_rng(0)
    quality = chug_like(random, shared_data, 100)
    quality[3] -= 40
    found = mos(on_ladder(Crowd(random, quality).vote(15), 7), "pooled").stimuli.loc[3]
    assert found.score < found.unpooled_score + 3


def test_conditions_are_read_from_file_names_when_no_column_has_them(shared_data):
    votes = pd.read_csv(shared_data / "ratings/vqeg_hd3.csv")
    named = mos(with_conditions("vqeg_hd3", votes), "pooled").stimuli
    assert np.allclose(mos(votes, "pooled").stimuli.score, named.score, atol=1e-6)
    assert np.abs(named.score - named.unpooled_score).max() > 0.01


def test_without_contents_it_says_that_nothing_was_pooled():
    votes = Crowd(np.random.default_rng(0), np.arange(20.0, 80)).vote(5)
    result = mos(votes, "pooled")
    assert result.stimuli.score.equals(mos(votes).stimuli.score)
    assert "needs each clip's content" in result.warnings[0]


def test_it_gains_on_ladders_that_the_ends_of_the_scale_squeeze():
    random = np.random.default_rng(0)
    latent = random.normal(0, 2, (40, 1)) + np.linspace(-4, 4, 7)
    crowd = Crowd(random, (5 + 90 / (1 + np.exp(-latent))).ravel(), raters=60)
    pooled, robust = errors(on_ladder(crowd.vote(8), 7), crowd.truth)
    assert pooled < 0.75 * robust


def test_a_raters_liking_for_a_content_is_not_taken_for_a_difference_between_its_clips():
    random = np.random.default_rng(0)
    crowd = Crowd(random, random.uniform(10, 90, 200), raters=16, noise=6)
    votes = on_ladder(crowd.vote(8), 20)
    votes["score"] += random.normal(0, 10, (16, 10))[votes.rater, votes.content]
    misses = [mos(votes, method).stimuli.score - crowd.truth for method in ("pooled", "robust")]
    pooled, robust = (miss.to_numpy().reshape(10, 20).std(axis=1).mean() for miss in misses)
    assert pooled < 0.85 * robust


def test_a_number_in_another_unit_is_not_a_near_setting():
    names = ["20_a", "25_a", "40_b", "80_b", "25fps"]
    stimuli = pd.DataFrame({"stimulus": names, "content": "one", "condition": names})
    ladder = ladder_of(stimuli)
    likeness = ladder.likeness[-1][np.ix_(ladder.condition, ladder.condition)]
    assert likeness[1, 4] < 0.01 < likeness[1, 3]
