"""`nitjury probe`: all that an import finds out, on files alone."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from common.refusal import Refusal
from ingest.core import limits, locations
from ingest.core.acceptance import PROFILES
from ingest.core.facts import ClipFacts
from ingest.core.manifest import Entry, clips_at, is_manifest, read_manifest

if TYPE_CHECKING:
    from ingest.core.examine import Examination

Report = dict[str, Any]


@click.command()
@click.argument("files", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option(
    "--profile",
    type=click.Choice(PROFILES, case_sensitive=False),
    default="hdr",
    show_default=True,
    help="What is accepted: HDR only, or SDR too.",
)
@click.option("--manifest", type=click.Path(exists=True, dir_okay=False), help="A table of clips.")
@click.option("--verify", is_flag=True, help="Decode the frames, to find damage and static clips.")
@click.option("--descriptors", is_flag=True, help="Measure light, colour, detail and motion.")
@click.option("--duplicates", is_flag=True, help="Find copies, re-encodes and trims.")
@click.option(
    "--thumbnails",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a tone-mapped JPEG of each clip to this folder.",
)
@click.option("--strict", is_flag=True, help="Exit with status 1 if any clip is refused.")
def probe(
    files: tuple[str, ...],
    as_json: bool,
    profile: str,
    manifest: str | None,
    verify: bool,
    descriptors: bool,
    duplicates: bool,
    thumbnails: Path | None,
    strict: bool,
) -> None:
    """Report what each clip is, and whether it is accepted.

    FILES are clips, folders, s3://bucket/prefix addresses or manifests. With --manifest, the clips
    that it lists are looked for in one folder or prefix, by default the manifest's own folder.
    """
    describe = descriptors or thumbnails is not None
    decode = verify or duplicates or describe
    clips = _clips(files, manifest)
    examined = (_examine(address, entry, profile, decode, describe) for address, entry in clips)
    related: dict[int, Report] = {}
    if duplicates:
        kept = list(examined)
        examined, related = (one for one in kept), _duplicates(kept)
    refused, thumbnail_names = 0, set[str]()
    for index, ((_, entry), found) in enumerate(zip(clips, examined, strict=True)):
        report = found.facts.to_json() | entry.details | related.get(index, {})
        if descriptors:
            report["descriptors"] = found.descriptors
        if thumbnails and found.thumbnail:
            thumbnails.mkdir(parents=True, exist_ok=True)
            target = thumbnails / f"{locations.source_name(entry.file, thumbnail_names)}.jpg"
            target.write_bytes(found.thumbnail)
            report["thumbnail"] = str(target)
        refused += not found.facts.accepted
        click.echo(json.dumps(report) if as_json else "\n".join(map(_printable, _lines(report))))
    if refused and strict:
        raise Refusal(f"{refused} of {len(clips)} clips are refused. Each one's report says why.")


def _s3_endpoint() -> str | None:
    return os.environ.get("NITJURY_S3_ENDPOINT_URL") or None


def _clips(files: tuple[str, ...], manifest: str | None) -> list[tuple[str, Entry]]:
    if manifest:
        if len(files) > 1:
            raise click.UsageError("With --manifest, give at most one folder or S3 prefix.")
        location = files[0] if files else str(Path(manifest).parent)
        return clips_at(location, read_manifest(manifest), _s3_endpoint())
    if not files:
        raise click.UsageError("Give at least one clip, folder or manifest.")
    clips = []
    for file in files:
        if is_manifest(file):
            clips += _clips((), file)
        elif locations.is_s3(file) or Path(file).is_dir():
            clips += clips_at(file, None, _s3_endpoint())
        else:
            clips.append((file, Entry(file, {})))
    return clips


def _examine(
    address: str, entry: Entry, profile: str, decode: bool, describe: bool
) -> "Examination":
    from ingest.core.examine import Examination, examine, glance

    start = entry.details.get("trim_start", 0)
    seconds = entry.details.get("trim_seconds", limits.DEFAULT_TRIM_SECONDS)
    try:
        with locations.fetched(address, _s3_endpoint()) as path:
            if decode:
                found = examine(path, profile, start, seconds, describe=describe)
            else:
                found = glance(path, profile, start)
    except Refusal as refusal:
        found = Examination(ClipFacts(problems=[str(refusal)]))
    found.facts.path = address
    return found


def _duplicates(examined: list["Examination"]) -> dict[int, Report]:
    from ingest.core.duplicates import near_duplicates

    copies, near = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for index, found in enumerate(examined):
        if found.sha256:
            copies[found.sha256].append(index)
    prints = {same[0]: examined[same[0]].fingerprint for same in copies.values()}
    for first, second in near_duplicates(prints):
        near[examined[first].sha256] += copies[examined[second].sha256]
        near[examined[second].sha256] += copies[examined[first].sha256]

    def paths(indexes: Iterable[int]) -> list[str]:
        return [examined[index].facts.path for index in sorted(indexes)]

    return {
        index: {
            "sha256": found.sha256,
            "exact_duplicates": paths(set(copies[found.sha256]) - {index}),
            "near_duplicates": paths(near[found.sha256]),
        }
        for index, found in enumerate(examined)
    }


def _lines(report: Report) -> Iterator[str]:
    yield f"{report['path']}: {'accepted' if report['accepted'] else 'refused'}"
    if report["frames"]:
        yield (
            "  {codec}, {bit_depth}-bit, {transfer} transfer, {primaries} primaries, "
            "{width}x{height}, {fps:.4g} fps, {frames} frames, {duration:.2f} s"
        ).format_map(report)
    for key, label in (
        ("problems", "problem"),
        ("warnings", "warning"),
        ("exact_duplicates", "copy of"),
        ("near_duplicates", "shares footage with"),
    ):
        yield from (f"  {label}: {text}" for text in report.get(key, []))
    yield from (f"  {key}: {value:.4g}" for key, value in report.get("descriptors", {}).items())


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in line)
