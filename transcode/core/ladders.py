"""Bitrate ladders: the built-in ones, and users' own in TOML."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.refusal import Refusal
from transcode.core.outputs import CODECS

MAX_RUNGS = 40
MAX_FILE_BYTES = 100_000
SHORT_SIDES = range(64, 4321, 2)
BITRATES = range(10, 100_001)
RUNG_TEXT = re.compile(r"(\d{1,9}) ?p?[\s_,:@]+(\d{1,9}) ?(?:k|kbps|kbit/s)?", re.IGNORECASE)
CODEC_SPELLINGS = {"h265": "hevc", "h.265": "hevc", "x265": "hevc"}


@dataclass(frozen=True, order=True)
class Rung:
    short_side: int
    kbps: int

    def __post_init__(self) -> None:
        if type(self.short_side) is not int or self.short_side not in SHORT_SIDES:
            raise Refusal(
                f"A rung's short side is {self.short_side!r}. Give an even number from 64 to 4320."
            )
        if type(self.kbps) is not int or self.kbps not in BITRATES:
            raise Refusal(
                f"A rung's kbps is {self.kbps!r}. Give a whole number of kbit/s from 10 to 100000."
            )

    @property
    def name(self) -> str:
        return f"{self.short_side}p_{self.kbps}k"


@dataclass(frozen=True)
class Ladder:
    name: str
    codec: str
    rungs: tuple[Rung, ...]

    def __post_init__(self) -> None:
        if self.codec not in CODECS:
            raise Refusal(f"The codec {self.codec!r} is not known. Give av1, hevc or vp9.")
        if not 1 <= len(self.rungs) <= MAX_RUNGS:
            raise Refusal(f"The ladder has {len(self.rungs)} rungs. Give 1 to {MAX_RUNGS}.")


# The rungs of the published CHUG and BrightVQ tables.
PUBLISHED_RUNGS = (
    Rung(360, 200),
    Rung(720, 500),
    Rung(720, 2000),
    Rung(1080, 500),
    Rung(1080, 1000),
    Rung(1080, 3000),
)
BUILT_IN = {
    "web": Ladder("web", "av1", PUBLISHED_RUNGS),
    "beyond8bits": Ladder("beyond8bits", "hevc", PUBLISHED_RUNGS),
}


def load_ladder(name_or_path: str | Path) -> Ladder:
    """A built-in ladder, or the one in a TOML file."""
    if ladder := BUILT_IN.get(str(name_or_path).lower()):
        return ladder
    path = Path(name_or_path)
    if not path.is_file():
        raise Refusal(f"There is no ladder “{path}”. Give web, beyond8bits or a TOML file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"“{path.name}” is too large to be a ladder. Give a TOML file of rungs.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"“{path.name}” is not TOML in UTF-8 ({error}). Correct it.") from error
    table = _with_keys(table, "The ladder", needed=["rungs"], optional=["codec", "name"])
    if not isinstance(table["rungs"], list):
        raise Refusal('“rungs” is not a list. Write it like rungs = ["720p_2000k"].')
    codec = str(table.get("codec", "av1")).lower()
    rungs = tuple(map(_rung, table["rungs"]))
    return Ladder(str(table.get("name", path.stem)), CODEC_SPELLINGS.get(codec, codec), rungs)


def parse_rungs(text: str) -> tuple[Rung, ...]:
    """One rung a line, such as "720p 2000k"."""
    return tuple(_rung(line) for line in text.splitlines() if line.strip())


def _rung(written: Any) -> Rung:
    if isinstance(written, dict):
        return Rung(**_with_keys(written, "A rung", needed=["short_side", "kbps"], optional=[]))
    if match := RUNG_TEXT.fullmatch(str(written).strip()):
        return Rung(int(match[1]), int(match[2]))
    raise Refusal(f"{str(written)[:40]!r} is not a rung. Write one like 720p_2000k.")


def _with_keys(
    table: dict[str, Any], what: str, *, needed: list[str], optional: list[str]
) -> dict[str, Any]:
    table = {key.lower(): value for key, value in table.items()}
    known = needed + optional
    if unknown := [key for key in table if key not in known]:
        raise Refusal(f"{what} has the unknown key {unknown[0]!r}. Use {', '.join(known)}.")
    if missing := [key for key in needed if key not in table]:
        raise Refusal(f"{what} has no {missing[0]!r}. Add it.")
    return table
