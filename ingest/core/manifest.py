"""A table that names clips and gives their title, category, licence, author, consent and trim."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from common.refusal import Refusal
from common.tables import Column, read_table
from ingest.core import limits, locations

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
TEXT_LENGTHS = {"title": 300, "category": 100, "licence": 200, "author": 300}
ALIASES = {
    "title": (),
    "category": ("genre",),
    "licence": ("license",),
    "author": ("creator",),
    "consent": ("consented", "consent given"),
    "start": ("trim start", "start time", "start s", "start seconds"),
    "seconds": ("trim seconds", "trim duration", "trim length", "duration", "length"),
    "end": ("trim end", "end time", "end s", "end seconds", "stop"),
}
COLUMNS = [
    Column("file", ("file name", "file path", "path", "video", "clip", "source", "name")),
    *(Column(name, aliases, optional=True, blanks=True) for name, aliases in ALIASES.items()),
]
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0"), False
)
NUMBER = r"(?:\d{1,6}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d\d?)?"
TIME = re.compile(rf"(?:(?:(\d{{1,2}}):)?(\d{{1,2}}):)?({NUMBER})\s?(?:s|sec)?")


@dataclass(frozen=True)
class Entry:
    """`details` holds the filled cells, under the names of a source's fields."""

    file: str
    details: dict[str, Any]
    row: int = 0


def is_manifest(location: str) -> bool:
    return location.lower().endswith(SUFFIXES) and not locations.is_s3(location)


def read_manifest(path: Path | str, name: str = "") -> list[Entry]:
    name = name or Path(path).name
    table = read_table(path, COLUMNS, name=name)
    if len(table) > limits.MAX_FILES_IN_AN_IMPORT:
        raise Refusal(f"{name} has over {limits.MAX_FILES_IN_AN_IMPORT:,} rows. Split it.")
    entries = []
    for row, cells in zip(table.index.tolist(), table.to_dict("records"), strict=True):
        filled = {str(column): text for column, text in cells.items() if text}
        try:
            entries.append(Entry(filled["file"], _details(filled), row))
        except Refusal as refusal:
            raise Refusal(f"{name}, row {row}: {refusal}") from None
    return entries


def matcher(names: Iterable[str]) -> Callable[[Entry], str | None]:
    """Finds the name that an entry means, even without its folder, extension or letter case."""
    known = set(names)
    spellings: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
    for name in sorted(known):
        path = _loosely(name)
        for index, key in zip(
            spellings, (path, path.parent / path.stem, path.name, path.stem), strict=True
        ):
            index[str(key)].append(name)

    def find(entry: Entry) -> str | None:
        if entry.file in known:
            return entry.file
        wanted = _loosely(entry.file)
        fits = next((index[str(wanted)] for index in spellings if str(wanted) in index), [])
        # Uploads have lost their folders, so the entry's may be the longer path.
        fits = fits or spellings[0].get(wanted.name, [])
        if len(fits) > 1:
            raise Refusal(
                f"Row {entry.row} of the manifest could mean {fits[0]} or {fits[1]}. "
                "Give the file's folder and extension."
            )
        return fits[0] if fits else None

    return find


def clips_at(
    location: str, entries: list[Entry] | None = None, s3_endpoint: str | None = None
) -> list[tuple[str, Entry]]:
    """The address and entry of each clip in a folder or S3 prefix, or of those that are listed."""
    present = locations.list_clips(location, s3_endpoint)
    if entries is None:
        if not present:
            raise Refusal(f"{location} holds no video files. Check the path.")
        return [(address, Entry(name, {})) for name, address in present.items()]
    find, clips = matcher(present), []
    for entry in entries:
        address = locations.join(location, entry.file)
        is_exact = locations.is_s3(entry.file) or Path(address).is_file()
        if not is_exact and (name := find(entry)):
            address, entry = present[name], Entry(name, entry.details, entry.row)
        clips.append((address, entry))
    return clips


def _loosely(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _details(cells: dict[str, str]) -> dict[str, Any]:
    if any("\0" in text for text in cells.values()):
        raise Refusal("a cell holds a null character. Remove it.")
    details: dict[str, Any] = {
        key: " ".join(cells[key].split()) for key in TEXT_LENGTHS if key in cells
    }
    for key, text in details.items():
        if len(text) > TEXT_LENGTHS[key]:
            raise Refusal(f"the {key} is over {TEXT_LENGTHS[key]} characters. Shorten it.")
    if "consent" in cells:
        if (answer := cells["consent"].casefold()) not in ANSWERS:
            raise Refusal(f"consent is {_quoted(cells['consent'])}. Write yes or no.")
        details["consent"] = ANSWERS[answer]
    return details | _trim(cells)


def _trim(cells: dict[str, str]) -> dict[str, float]:
    times = {key: _seconds(key, cells[key]) for key in ("start", "seconds", "end") if key in cells}
    trim = {"trim_start": times["start"]} if "start" in times else {}
    if "end" in times:
        trim["trim_seconds"] = round(times["end"] - trim.setdefault("trim_start", 0), 6)
        if abs(times.get("seconds", trim["trim_seconds"]) - trim["trim_seconds"]) > 0.01:
            raise Refusal("the trim's start, end and duration disagree. Give two of them.")
    elif "seconds" in times:
        trim["trim_seconds"] = times["seconds"]
    if not 0.01 <= trim.get("trim_seconds", 1) <= limits.MAX_TRIM_SECONDS:
        raise Refusal(
            f"the trim lasts {trim['trim_seconds']:g} s. "
            f"End it after its start, and within {limits.MAX_TRIM_SECONDS} s."
        )
    return trim


def _seconds(column: str, text: str) -> float:
    time = TIME.fullmatch(text.casefold())
    # "1,500" could be one and a half, or fifteen hundred.
    if not time or re.fullmatch(r"[1-9],\d{3}", text):
        raise Refusal(f"{column} is {_quoted(text)}. Write a time like 2.5 or 1:02.5.")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in time.groups())
    return 3600 * hours + 60 * minutes + seconds


def _quoted(text: str) -> str:
    from common.tables.table import quoted

    return quoted(text)
