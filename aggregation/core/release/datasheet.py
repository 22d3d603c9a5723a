"""DATASHEET.md: how the scores were made, in figures from the release's own records."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from aggregation.core.release.contents import Contents
from aggregation.core.release.wording import Manifest, document, markdown, notices, summary, table
from ingest.core.descriptors import DESCRIPTORS

MOST_GROUPS = 30


def datasheet(contents: Contents) -> str:
    manifest = contents.manifest
    return document(
        [
            f"# Datasheet: {markdown(manifest['title'])}",
            f"Version {manifest['version']}. {markdown(summary(manifest))}",
            *_composition(contents),
            *(block for study in manifest.get("studies", ()) for block in _study(study)),
            *_scores(manifest),
            *_limits(manifest),
        ]
    )


def _composition(contents: Contents) -> Iterator[str]:
    manifest, sources = contents.manifest, contents.others["sources"]
    yield "## Composition"
    yield markdown(manifest["split_method"])
    splits = [(name, *counts.values()) for name, counts in manifest["splits"].items()]
    yield table(["Split", "Sources", "Clips"], splits)
    for column in manifest["slices"]:
        yield _counts(contents.stimuli[column], "Clips")
    if "licence" in sources:
        yield _counts(sources["licence"], "Sources")
    yield table(
        ["Descriptor of the sources", "Least", "Median", "Most"],
        [
            (descriptor.label, *map(descriptor.show, sources[key].dropna().quantile([0, 0.5, 1])))
            for key, descriptor in DESCRIPTORS.items()
            if key in sources
        ],
    )


def _counts(cells: pd.Series, noun: str) -> str:
    counts = cells.fillna("").replace("", "not stated").value_counts().sort_index()
    rows = [(name, int(count)) for name, count in counts.items()]
    return table([str(cells.name).capitalize(), noun], rows if len(rows) <= MOST_GROUPS else [])


def _study(study: Mapping[str, Any]) -> Iterator[str]:
    yield f"## Study: {markdown(study['name'])}"
    yield markdown(study["procedure"])
    if "settings" in study:
        yield table(["Setting", "Value"], study["settings"].items())
        yield table(["Step", "Sessions"], study["funnel"].items())
        yield table(["Failed device check", "Sessions"], study["gate_failures"].items())
        yield table(["Reason not to use a session", "Sessions"], study["exclusions"].items())
        yield f"Sessions whose screening a researcher overrode: {study['overridden']:,}."


def _scores(manifest: Manifest) -> Iterator[str]:
    yield "## Scores"
    if "recipe" not in manifest:
        yield "The scores were copied from a label file, which has no votes to recompute them from."
        return
    yield markdown(manifest["methods"])
    yield "## Privacy"
    yield (
        "Raters are numbered afresh for this release, and votes are sorted by name. No worker id, "
        "address, browser detail, time or questionnaire answer is included. Clips carry no sound "
        "and no location tag."
    )


def _limits(manifest: Manifest) -> Iterator[str]:
    lines = [*notices(manifest), *manifest.get("warnings", ())]
    if manifest["unit"] in ("JOD", "CMOS"):
        lines.append("Scores compare the versions of one source, and not one source with another.")
    if "recipe" in manifest and manifest["recipe"]["method"] == "pooled":
        lines.append(
            "Pooled scores lean on the source's other conditions. To judge a metric without that, "
            "use the column unpooled_score."
        )
    if lines:
        yield "## Limits"
        yield "\n".join(f"- {markdown(line)}" for line in lines)
