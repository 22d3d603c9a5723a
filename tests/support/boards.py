"""Predictions for a release's test split."""

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile

from aggregation.services.releases import labels_of


def predictions_for(release, noise=3.0, seed=0):
    """The test labels plus noise, as {stimulus: prediction}."""
    test = labels_of(release).query("split == 'test'")
    values = test["score"] + np.random.default_rng(seed).normal(0, noise, len(test))
    return dict(zip(test["stimulus"], values.tolist(), strict=True))


def as_csv(predictions):
    return "video,prediction\n" + "".join(f"{k},{v}\n" for k, v in predictions.items())


def as_upload(predictions):
    return SimpleUploadedFile("mine.csv", as_csv(predictions).encode())
