"""A release's contents from a label file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from aggregation.core.release.clips import clip_paths
from aggregation.core.release.contents import SIMULATED, Contents, assemble
from aggregation.core.release.label_files import LabelFile
from aggregation.core.release.options import Options
from aggregation.core.release.splits import split_sources
from aggregation.core.release.wording import counted
from common.refusal import Refusal


def from_labels(
    name: str,
    options: Options,
    file: LabelFile,
    facts: Mapping[str, Any],
    *,
    origin: str = "",
    clips: Mapping[str, str] | None = None,
    sources: pd.DataFrame | None = None,
    twins: Iterable[tuple[str, str]] = (),
) -> Contents:
    """`origin` is a sentence on where the scores come from. `clips` are paths by stimulus."""
    labels = file.rows.assign(clip=[(clips or {}).get(one, "") for one in file.rows["stimulus"]])
    layout = f" in the layout of {file.layout}" if file.layout else ""
    origin = origin or f"The scores come from a label file{layout}. Credit belongs to its makers."
    known = {
        "simulated": file.simulated,
        "labels": f"{SIMULATED} {origin}" if file.simulated else origin,
        "unit": "MOS",
        "scale": file.scale,
        "warnings": file.warnings,
    }
    if "split" in labels:
        known["split_method"] = "The splits are the label file's own."
    else:
        splits = split_sources(set(labels["content"]), options.seed, options.shares, twins)
        labels["split"] = labels["content"].map(splits)
    table = labels[["content", "split"]].drop_duplicates().sort_values("content")
    if sources is not None:
        table = table.merge(sources, "left", on="content")
    return assemble(name, options, labels, {"sources": table}, known | dict(facts))


def match_clips(stimuli: Iterable[str], files: Iterable[str]) -> dict[str, str]:
    """Each stimulus's file: by its whole path, else by its name where only one of each has it."""

    def whole(name: str) -> str:
        from ingest.core.locations import is_clip_name

        path = name.replace("\\", "/").casefold()
        return path.removesuffix(PurePosixPath(path).suffix) if is_clip_name(path) else path

    def last(name: str) -> str:
        return whole(name).rpartition("/")[2]

    stimuli, files, matched = list(stimuli), list(files), dict[str, str]()
    for key in (last, whole):
        wanted, offered = Counter(map(key, stimuli)), Counter(map(key, files))
        by_key = {key(file): file for file in files}
        matched |= {
            one: by_key[key(one)] for one in stimuli if wanted[key(one)] == offered[key(one)] == 1
        }
    if not matched:
        raise Refusal(
            f"No clip is named like a label, such as “{stimuli[0]:.80}”. Check the names."
        )
    return matched


def copy_clip(path: Path, folder: Path, clip: str) -> str:
    """Copy the video track alone, so that no tag or sound goes along. Returns a refusal's cause."""
    from transcode.core.adopt import adopt

    (folder / clip).parent.mkdir(exist_ok=True)
    try:
        adopt(path, folder / clip)
    except Refusal as refusal:
        (folder / clip).unlink(missing_ok=True)
        return str(refusal)
    return ""


def mp4_paths(stimuli: Iterable[str]) -> dict[str, str]:
    names = sorted(stimuli)
    return clip_paths(names, ["clip.mp4"] * len(names))


def lacking_clips(file: LabelFile, clips: Mapping[str, str]) -> list[str]:
    lacking = sorted(set(file.rows["stimulus"]).difference(clips))
    if not lacking:
        return []
    return [f"No usable video file for {counted(len(lacking), 'clip')}, such as “{lacking[0]}”."]
