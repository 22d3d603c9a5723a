"""Group clips that were made elsewhere by source and condition, from a table or their names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from common.refusal import Refusal
from common.tables import Column, read_table
from ingest.core import limits, locations
from ingest.core.manifest import ANSWERS, Entry, matcher

COLUMNS = [
    Column("file", ("file name", "file path", "path", "video", "clip", "stimulus")),
    Column("source", ("content", "content name", "scene", "src")),
    Column("condition", ("hrc", "grade", "version", "bitladder")),
    Column("reference", ("is reference", "anchor", "is anchor", "ref"), optional=True, blanks=True),
]
REFERENCE_NAME = re.compile(r"reference|ref|original|(sdr[ _-])?anchor", re.IGNORECASE)
CONDITION = re.compile(r'[^\x00-\x1f\x7f<>:"/\\|?*]{1,100}')


@dataclass(frozen=True)
class Member:
    file: str
    condition: str
    is_reference: bool


def group(
    files: Iterable[str], table: Path | None = None, table_name: str = "The table"
) -> dict[str, list[Member]]:
    """Each source's members. With no table, files are `source/condition` or `source__condition`."""
    groups: dict[str, dict[str, Member]] = {}
    spelt: dict[str, tuple[str, str]] = {}
    listed = _from_table(files, table, table_name) if table else map(_from_name, files)
    for source, member in listed:
        if not CONDITION.fullmatch(member.condition):
            raise Refusal(
                f"The condition of {member.file} could not be part of a file's name. "
                'Use at most 100 characters, and none of < > : " / \\ | ? *.'
            )
        name = locations.source_name(re.sub(r"[/\\]", "_", source) + ".mp4", set())
        name, first = spelt.setdefault(name.casefold(), (name, source))
        if first.casefold() != source.casefold():
            raise Refusal(f"“{first}” and “{source}” would both be named “{name}”. Rename one.")
        twin = groups.setdefault(name, {}).setdefault(member.condition.casefold(), member)
        if twin != member:
            raise Refusal(
                f"{twin.file} and {member.file} are both “{member.condition}” of “{name}”. "
                "Keep one."
            )
    if not groups:
        raise Refusal("There is no video file to import. Check the files or the path.")
    for name, members in groups.items():
        if sum(member.is_reference for member in members.values()) > 1:
            raise Refusal(f"“{name}” has several references. Mark one, in the column “reference”.")
    return {name: list(members.values()) for name, members in groups.items()}


def _from_name(file: str) -> tuple[str, Member]:
    path = PurePosixPath(file)
    source, _, condition = path.stem.rpartition("__")
    source = source or "/".join(path.parent.parts)
    if not (source and condition):
        raise Refusal(
            f"The name {file} does not tell its source and condition. Name it like "
            "beach__grade1.mp4, or give a table with the columns file, source and condition."
        )
    return source, Member(file, condition, bool(REFERENCE_NAME.fullmatch(condition)))


def _from_table(files: Iterable[str], path: Path, name: str) -> Iterator[tuple[str, Member]]:
    table, find = read_table(path, COLUMNS, name=name), matcher(files)
    if len(table) > limits.MAX_FILES_IN_AN_IMPORT:
        raise Refusal(f"{name} has over {limits.MAX_FILES_IN_AN_IMPORT:,} rows. Split it.")
    for row, cells in zip(table.index.tolist(), table.to_dict("records"), strict=True):
        if (file := find(Entry(cells["file"], {}, row))) is None:
            raise Refusal(f"{name}, row {row}: there is no clip {cells['file']!r}. Add it.")
        if "reference" not in cells:
            is_reference = bool(REFERENCE_NAME.fullmatch(cells["condition"]))
        elif (answer := cells["reference"].casefold() or "no") in ANSWERS:
            is_reference = ANSWERS[answer]
        else:
            raise Refusal(f"{name}, row {row}: reference is {answer[:40]!r}. Write yes or no.")
        yield cells["source"], Member(file, cells["condition"], is_reference)
