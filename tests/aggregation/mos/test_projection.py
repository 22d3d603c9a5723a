import numpy as np
import pandas as pd
import pytest

from aggregation.core.mos import mos

SETS = [
    "agh_tv_2017",
    "avt_uhd1_hdr",
    "nflx_public",
    "vqeg_frtv_525_high",
    "vqeg_frtv_525_low",
    "vqeg_hd3",
]


@pytest.mark.parametrize("name", SETS)
def test_sureal_matches_the_package(shared_data, name):
    folder = shared_data / "ratings"
    result = mos(pd.read_csv(folder / f"{name}.csv"), "sureal")
    stimuli = result.stimuli.merge(pd.read_csv(folder / f"expected/{name}.stimuli.csv"))
    raters = result.raters.merge(pd.read_csv(folder / f"expected/{name}.raters.csv"), on="rater")
    assert len(stimuli) == len(result.stimuli)
    assert len(raters) == len(result.raters)
    assert np.abs(stimuli.score - stimuli.quality).max() < 1e-6
    assert np.abs(stimuli.ci_high - stimuli.score - stimuli.ci95_solver2).max() < 1e-6
    assert np.abs(raters.bias_x - raters.bias_y).max() < 1e-6
    assert np.abs(raters.inconsistency_x - raters.inconsistency_y).max() < 1e-6
    assert result.warnings == []


def test_sureal_matches_the_authors_own_bias_file(shared_data):
    folder = shared_data / "ratings"
    theirs = pd.read_csv(folder / "as-published/avt_vqdb_uhd_1_hdr_per_user_bias.csv")
    order = pd.read_csv(folder / "as-published/avt_vqdb_uhd_1_hdr_per_user.csv").columns[1:]
    ours = mos(pd.read_csv(folder / "avt_uhd1_hdr.csv"), "sureal").raters.set_index("rater")
    assert np.abs(ours.loc[order, ["bias", "inconsistency"]].values - theirs.values).max() < 1e-6


def test_sureal_says_when_a_rater_has_collapsed(shared_data):
    votes = pd.read_csv(shared_data / "ratings/avt_uhd1_hdr.csv")
    (warning,) = mos(pd.concat([votes, votes[:1].assign(rater="new")]), "sureal").warnings
    assert "degenerated: 1 of 25 raters" in warning
