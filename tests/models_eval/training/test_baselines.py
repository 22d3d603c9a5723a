from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from ingest.core.picture import Picture
from models_eval.core import baselines
from models_eval.core.training.agreement import agreement_on
from models_eval.core.training.data import Stimulus, read_release
from tests.support.clips import draw
from transcode.core.encode import encode_clip
from transcode.core.stutter import frame_map


def stimulus(content, condition, score, **columns):
    return Stimulus(f"{content} {condition}", content, condition, "", score, columns)


def test_rung_only_is_the_mean_of_the_rung_in_training():
    train = [stimulus("a", "low", 1), stimulus("b", "low", 3), stimulus("a", "high", 8)]
    test = [stimulus("c", "small", 99, rung="low"), stimulus("c", "new", 99)]
    assert baselines.rung_only(train, test) == {"c small": 2, "c new": 4}


@pytest.mark.parametrize(("effect", "most_error"), [(10, 0.4), (0, 0.25)])
def test_ridge_finds_a_descriptors_effect_and_does_not_invent_one(effect, most_error):
    random = np.random.default_rng(0)
    descriptors = {
        str(n): {"si": np.expm1(random.uniform(1, 4)), "ti": random.uniform(0, 9), "flat": 1.0}
        for n in range(60)
    }
    truth = [
        stimulus(content, rung, level + effect * np.log1p(values["si"]))
        for content, values in descriptors.items()
        for rung, level in (("low", 20), ("high", 50))
    ]
    train = [replace(one, score=one.score + random.normal()) for one in truth[:100]]
    del descriptors["59"]["ti"]
    predictions = baselines.ridge(train, truth[100:], descriptors)
    assert max(abs(predictions[one.name] - one.score) for one in truth[100:]) < most_error


def test_baselines_never_read_test_scores(quality_release):
    data = read_release(quality_release)
    hidden = [replace(s, score=None) if s.split == "test" else s for s in data.stimuli]
    found = baselines.baselines(data)
    assert found == baselines.baselines(replace(data, stimuli=hidden))
    assert set(found) == {baselines.RUNG_ONLY, baselines.RIDGE}
    assert list(found[baselines.RUNG_ONLY].values()) == [90, 65, 40, 15]


@pytest.mark.parametrize(("level", "share"), [(0, 0), (3, 0.3), (6, 0.8)])
def test_the_share_of_repeated_frames_in_an_encoded_file(tmp_path, level, share):
    pictures = (Picture(*draw(1, index), "pq") for index in frame_map(30, level))
    clip = encode_clip(pictures, tmp_path / "a.mp4").path
    assert baselines.repeated_share(clip) == pytest.approx(share, abs=0.04)


def test_agreement_matches_scipy_and_relative_units_are_judged_within_sources(quality_release):
    data = read_release(quality_release)
    predictions, labels = [4, 3, 2, 1, 14, 13, 12, 11], [one.score for one in data.train]
    pooled = {"srcc": pytest.approx(spearmanr(predictions, labels).statistic)}
    assert agreement_on(data, data.train, predictions) == pooled
    within = pooled | {"srcc_within_sources": pytest.approx(1)}
    assert agreement_on(replace(data, unit="JOD"), data.train, predictions) == within
