"""SHA256SUMS, in the form that `sha256sum --check` reads."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from common.refusal import Refusal

SUMS = "SHA256SUMS"
LINE = re.compile(r"([0-9a-fA-F]{64}) [ *](.+)")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def write_sums(folder: Path, sums: Mapping[str, str]) -> None:
    lines = (f"{sums[name]}  {name}\n" for name in sorted(sums))
    (folder / SUMS).write_bytes("".join(lines).encode())


def read_sums(path: Path) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        found = LINE.fullmatch(line)
        name = PurePosixPath(found[2] if found else "/")
        if not found or name.is_absolute() or ".." in name.parts or "\0" in line:
            raise Refusal(f"Line {number} of {SUMS} is damaged. Copy the release again.")
        sums[str(name)] = found[1].lower()
    return sums
