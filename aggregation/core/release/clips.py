"""Where clips lie in a release."""

import re
from collections.abc import Iterable
from pathlib import PurePath

import numpy as np
import pandas as pd

LONGEST_STEM = 120


def clip_paths(stimuli: Iterable[str], files: Iterable[str]) -> dict[str, str]:
    """A path for each stimulus that is safe, and its own, on any file system and in a URL."""
    paths, taken = dict[str, str](), set[str]()
    for stimulus, file in zip(stimuli, files, strict=True):
        suffix = re.sub(r"[^a-z0-9.]", "", PurePath(file).suffix.lower())
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", stimulus.removesuffix(suffix))
        stem = stem[:LONGEST_STEM].strip("._-") or "clip"
        path, number = f"clips/{stem}{suffix}", len(paths)
        while path.lower() in taken:
            path, number = f"clips/{stem}-{number}{suffix}", number + 1
        taken.add(path.lower())
        paths[stimulus] = path
    return paths


def orientation_of(width: pd.Series, height: pd.Series) -> pd.Series:
    shapes = {1: "landscape", -1: "portrait", 0: "square"}
    return pd.Series(np.sign(width.astype(float) - height.astype(float))).map(shapes).fillna("")
