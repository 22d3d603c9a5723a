"""A JOD release as HDR-VLM reads it: each source's versions, and its SDR anchor at 0."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common.refusal import Refusal
from ingest.core.probe import probe
from models_eval.core.training.data import Dataset, Example
from models_eval.core.training.examples import versions_by_source

_ZERO = 1e-3


class Source(NamedTuple):
    anchor: Path
    versions: list[Example]  # the anchor among them


def training_sources(data: Dataset) -> list[Source]:
    """Those with two versions or more to rank."""
    if not data.labelled:
        raise Refusal("HDR-VLM needs scores. Give a JOD release with --release.")
    sources = []
    for versions in versions_by_source(data.train):
        anchor = _anchor(versions)
        if anchor is None:
            raise Refusal(
                f"The source “{versions[0].content}” has no SDR version with a score of 0. "
                "Use a JOD release that is anchored on its SDR condition."
            )
        sources.append(Source(anchor.clip, versions))
    if not (sources := [source for source in sources if len(source.versions) > 1]):
        raise Refusal(f"“{data.name}” has nothing to rank. Give each source an HDR version.")
    return sources


def anchors(data: Dataset) -> dict[Path, Path]:
    """The anchor of each clip whose source has one."""
    return {
        example.clip: anchor.clip
        for versions in versions_by_source(data.examples)
        if (anchor := _anchor(versions))
        for example in versions
    }


def _anchor(versions: Sequence[Example]) -> Example | None:
    """A withheld score may be the anchor's."""
    at_zero = (example for example in versions if abs(example.score or 0) < _ZERO)
    return next((example for example in at_zero if not probe(example.clip, "any").is_hdr), None)
