import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.refusal import Refusal
from studies.core.design import Design, parse_toml
from studies.core.presets import PRESETS
from studies.models import Study
from studies.services import export_toml


def written(design):
    return export_toml(Study(design=design))


def read(text):
    values = parse_toml(text)
    return Design().changed(**{name: values[name] for name in values.keys() - {"name", "golden"}})


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_survives_toml(preset):
    design = PRESETS[preset].design
    assert read(written(design)) == design


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_wording_survives_toml(text):
    design = Design(question=text, instructions=f"a\r\r\n{text}")
    assert read(written(design)) == design


def test_a_file_as_notepad_saves_it_reads_the_same():
    text = '\ufeffprotocol = "DCR"\r\n\r\n[gate]\r\nmin_mbps = 5\r\n'
    assert read(text) == Design().changed(protocol="dcr", gate={"min_mbps": 5.0})


@pytest.mark.parametrize(
    "text, message",
    [
        ("vote_per_clip = 3", "Did you mean “votes_per_clip”"),
        ("votes_per_clip = 0", "must be from 1 to 10,000"),
        ("votes_per_clip = true", "must be a whole number"),
        ("trap_rate = nan", "must be from 0 to 0.5"),
        ("trap_rate = false", "must be a number"),
        ('protocol = "mushra"', "must be one of: acr, dcr, ccr, pair"),
        ("ties = true", "is only for pair"),
        ('labels = ["Bad", "Good"]', "needs 5"),
        ('labels = "Bad"', "must be a list"),
        ("gate = 3", "must be a table"),
        ("[gate]\nhrd = true", "Did you mean “hdr”"),
        ('[[quiz]]\noptions = ["a", "b"]', "“text” is missing"),
        ('[[quiz]]\ntext = "?"\noptions = ["a", "b"]\nanswer = "c"', "must be one of its options"),
        ('[[questionnaire]]\ntext = "?"\n[[questionnaire]]\ntext = "?"', "same question twice"),
        ("target_interval = 1\nmax_votes_per_clip = 2", "at least the votes per clip"),
        ("protocol = ", "not valid TOML"),
        pytest.param("a = " + "[" * 100_000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, message):
    with pytest.raises(Refusal, match=message):
        read(text)


def test_a_design_cannot_be_changed_in_place():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Design().gate.hdr = False


@pytest.mark.parametrize(
    "design, accepted, refused",
    [
        (Design(), [1, 5], [0, 2.5, 6]),
        (Design(slider=True), [0, 33.3, 100], [-1, 101, float("nan")]),
        (Design(protocol="ccr"), [-3, 0, 3], [4]),
        (Design(protocol="pair"), [-1, 1], [0]),
        (Design(protocol="pair", ties=True), [-1, 0, 1], [2]),
    ],
)
def test_a_scale_takes_only_its_own_answers(design, accepted, refused):
    assert list(filter(design.scale.accepts, accepted + refused)) == accepted


def test_side_by_side_speaks_of_left_and_right():
    design = Design(protocol="ccr", side_by_side=True)
    assert "right clip, compared with the left one" in design.prompt
    assert Design(protocol="pair", side_by_side=True).scale.labels == ("Left", "Right")
