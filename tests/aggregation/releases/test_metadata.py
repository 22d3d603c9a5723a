"""The tools that others open a release with."""

import pandas as pd
import pytest

from tests.support.studies import rated_study

pytestmark = pytest.mark.django_db


@pytest.fixture(params=["quality", "pair"])
def folder(request, build, researcher):
    study = rated_study(researcher, request.param, sources=5, close=True)
    options = {"title": "Nights: {a} #1", "authors": "A. Bé; C & D", "licence": "CC BY 4.0"}
    return build(study, withhold=True, **options).folder


def test_mlcroissant_validates_and_reads_it(folder):
    import mlcroissant

    dataset = mlcroissant.Dataset(folder / "croissant.json")
    assert not dataset.metadata.issues.errors
    assert not dataset.metadata.issues.warnings
    for table in dataset.metadata.record_sets:
        assert len(list(dataset.records(table.id))) == len(pd.read_csv(folder / f"{table.id}.csv"))
    scores = pd.Series([row["stimuli/score"] for row in dataset.records("stimuli")], dtype=float)
    assert list(scores) == pytest.approx(pd.read_csv(folder / "stimuli.csv").score, nan_ok=True)


def test_datasets_opens_it_from_disk(folder, tmp_path, monkeypatch):
    import datasets
    from huggingface_hub import DatasetCard

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    stimuli = pd.read_csv(folder / "stimuli.csv")
    loaded = datasets.load_dataset(str(folder), cache_dir=tmp_path / "cache")
    assert list(loaded) == ["train", "validation", "test"]
    assert list(loaded["train"]["score"]) == pytest.approx(stimuli.score[stimuli.split == "train"])
    assert set(loaded["test"]["score"]) == {None}
    votes = "ratings" if (folder / "ratings.csv").exists() else "comparisons"
    loaded = datasets.load_dataset(str(folder), votes, cache_dir=tmp_path / "cache")
    assert list(loaded["train"]["rater"]) == list(pd.read_csv(folder / f"{votes}.csv").rater)
    assert DatasetCard.load(folder / "README.md").data.license == "cc-by-4.0"
