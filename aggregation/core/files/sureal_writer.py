"""Write ratings as a data set of the sureal package."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aggregation.core.files.sureal import Scale
from aggregation.core.mos.votes import Codes, Votes, encode


def write_sureal(
    votes: pd.DataFrame,
    target: TextIO,
    name: str,
    scale: Scale = None,
    references: Iterable[str] = (),
    as_python: bool = False,
) -> None:
    """A rater's repeated votes on a clip become a list. A clip with no content is its own."""
    spell: Callable[[Any], str] = repr if as_python else json.dumps
    coded = encode(votes.drop(columns="condition", errors="ignore"))
    clips = coded.stimuli.astype(str)
    stimuli = clips["stimulus"]
    of_clip = clips.get("content", stimuli).fillna(stimuli)
    contents = dict(zip(stimuli.tolist(), of_clip.tolist(), strict=True))
    ids = {content: number for number, content in enumerate(sorted(set(contents.values())))}
    paths = {contents[stimulus]: stimulus for stimulus in references if stimulus in contents}
    sources = [
        {"content_id": n, "content_name": content, "path": paths.get(content, f"{content}.ref")}
        for content, n in ids.items()
    ]
    rated = zip(map(spell, contents), contents.values(), _opinions(coded, spell), strict=True)
    entries = ",\n".join(
        f'{{"asset_id": {number}, "content_id": {ids[content]}, "path": {path}, '
        f'"stimulus": {path}, "os": {{{opinions}}}}}'
        for number, (path, content, opinions) in enumerate(rated)
    )
    dataset = {
        "dataset_name": spell(name),
        "ref_score": spell(scale[1] if scale else float(coded.score.max())),
        "ref_videos": spell(sources),
        "dis_videos": f"[\n{entries}\n]",
    }
    if as_python:
        target.writelines(f"{key} = {value}\n" for key, value in dataset.items())
    else:
        members = ",\n".join(f'"{key}": {value}' for key, value in dataset.items())
        target.write(f"{{{members}}}\n")


def _opinions(votes: Votes, spell: Callable[[Any], str]) -> list[str]:
    """Each clip's "rater: vote, ..." as text. Arrow joins it ten times as fast as `json` would."""
    cell = votes.stimulus * len(votes.raters) + votes.rater
    order = np.argsort(cell, kind="stable")
    firsts = np.flatnonzero(np.diff(cell[order], prepend=-1))
    codes, distinct = pd.factorize(votes.score[order])
    answers = _texts(map(repr, distinct.tolist())).take(codes)
    comma, colon, opening, closing, nothing = _texts([", ", ": ", "[", "]", ""])
    if len(firsts) < len(order):
        joined = pc.binary_join(_runs(answers, firsts), comma)
        listed = pc.binary_join_element_wise(opening, joined, closing, nothing)
        answers = pc.if_else(np.diff(firsts, append=len(order)) > 1, listed, joined)
    raters = _texts(spell(str(rater)) for rater in votes.raters).take(votes.rater[order[firsts]])
    pairs = pc.binary_join_element_wise(raters, answers, colon)
    return pc.binary_join(_runs(pairs, np.searchsorted(firsts, votes.starts)), comma).to_pylist()


def _texts(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())


def _runs(texts: pa.Array, starts: Codes) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.append(starts, len(texts)), texts)
