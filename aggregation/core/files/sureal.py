"""Read the sureal package's data sets, as JSON or Python, with ratings or with comparisons."""

import json
import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from aggregation.core.files.comparisons import ONE_CONTENT, TIE
from aggregation.core.files.layout import VoteFile
from aggregation.core.files.python_data import assigned_values
from common.refusal import Refusal
from common.tables.table import quoted

MAX_JSON_BYTES = 200 << 20
MAX_PYTHON_BYTES = 10 << 20

Scale = tuple[float, float] | None


def read(path: Path, name: str, scale: Scale) -> VoteFile:
    is_python = name.lower().endswith(".py")
    limit = MAX_PYTHON_BYTES if is_python else MAX_JSON_BYTES
    if path.stat().st_size > limit:
        raise Refusal(f"{name} is over the limit of {limit >> 20} MB. Save the votes as CSV.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if is_python:
            dataset = assigned_values(text, {"ref_videos", "dis_videos"}, name)
        else:
            dataset = json.loads(text)
    except UnicodeError as error:
        raise Refusal(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name} is not valid JSON ({error}). Correct it.") from error
    try:
        return _votes(dataset, name, scale, most_votes=len(text))
    except (KeyError, TypeError, AttributeError, IndexError, ValueError, OverflowError) as error:
        raise Refusal(
            f"{name} is not a sureal data set. It needs “dis_videos”, a list whose entries have "
            "“path”, “content_id” and the votes in “os”."
        ) from error


def _votes(dataset: dict[str, Any], name: str, scale: Scale, most_votes: int) -> VoteFile:
    clips = dataset["dis_videos"]
    sources = {_text(source["content_id"]): source for source in dataset.get("ref_videos", ())}
    names = _clip_names(clips)
    contents = _content_names(clips, sources)
    rows: list[tuple[Any, int, float]] = []
    for place, clip in enumerate(clips):
        for rater, score in _answers(clip["os"]):
            if len(rows) > most_votes:
                raise Refusal(f"{name} repeats the same lists of votes. Write the values out.")
            if score is None or score != score:
                continue
            is_number = type(score) in (int, float) and math.isfinite(score)
            if not is_number or (scale and not scale[0] <= score <= scale[1]):
                wanted = f"on the scale {scale[0]:g} to {scale[1]:g}" if scale else "a number"
                raise Refusal(
                    f"{name}, entry {place + 1} ({quoted(names[place])}): the vote "
                    f"{quoted(_text(score))} is not {wanted}. Correct it."
                )
            rows.append((rater, place, float(score)))
    if not rows:
        raise Refusal(f"{name} holds no votes. Check that it is the right file.")
    if isinstance(rows[0][0], tuple):
        return VoteFile(_comparisons(rows, names, contents))
    votes = pd.DataFrame(
        [(_text(rater), names[place], score, contents[place]) for rater, place, score in rows],
        columns=["rater", "stimulus", "score", "content"],
    )
    references = [
        names[place]
        for place, clip in enumerate(clips)
        if clip.get("path", "") == sources.get(_text(clip["content_id"]), {}).get("path")
    ]
    return VoteFile(votes, references)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        raise TypeError
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _clip_names(clips: Any) -> list[str]:
    """The file names if they tell the clips apart, else the paths, else numbered names."""
    paths = [_text(clip.get("path", clip.get("asset_id", ""))) for clip in clips]
    files = [
        _text(clip.get("stimulus", PureWindowsPath(path).name))
        for clip, path in zip(clips, paths, strict=True)
    ]
    numbered = [f"{file}#{place}" for place, file in enumerate(files)]
    return next(names for names in (files, paths, numbered) if len(set(names)) == len(clips))


def _content_names(clips: Any, sources: dict[str, Any]) -> list[str]:
    ids = [_text(clip["content_id"]) for clip in clips]
    named = {key: _text(sources.get(key, {}).get("content_name", key)) for key in ids}
    return [named[key] for key in ids] if len(set(named.values())) == len(named) else ids


def _answers(opinions: Any) -> Iterator[tuple[Any, Any]]:
    if not isinstance(opinions, dict):
        opinions = {f"s{place:02}": score for place, score in enumerate(opinions)}
    for rater, scores in opinions.items():
        for score in scores if isinstance(scores, list | tuple) else [scores]:
            yield rater, score


def _comparisons(rows: list[Any], names: list[str], contents: list[str]) -> pd.DataFrame:
    # sureal keeps one answer for each rater and pair, which a file may state from both sides.
    answers = {
        (_text(rater), min(place, other), max(place, other)): share if place < other else 1 - share
        for (rater, other), place, share in rows
    }
    across = any(contents[a] != contents[b] for _, a, b in answers)
    return pd.DataFrame(
        [
            (
                rater,
                ONE_CONTENT if across else contents[a],
                names[a],
                names[b],
                {1: names[a], 0: names[b], 0.5: TIE}[share],
            )
            for (rater, a, b), share in answers.items()
        ],
        columns=["rater", "content", "condition_a", "condition_b", "winner"],
    )
