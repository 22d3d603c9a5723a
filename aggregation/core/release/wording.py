"""Sentences that the card, the datasheet, the metadata and the public page share."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

Manifest = Mapping[str, Any]

WITHHELD = (
    "The test split's scores and votes are withheld. The other scores, the plots and the "
    "raters' figures are computed without them."
)
BIBTEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    **{sign: f"\\{sign}" for sign in "&%$#_"},
}


def summary(manifest: Manifest) -> str:
    size = f"{counted(manifest['stimuli'], 'clip')} from {counted(manifest['sources'], 'source')}"
    return f"Video {manifest['task']} scores ({manifest['unit']}) for {size}. {manifest['labels']}"


def notices(manifest: Manifest) -> list[str]:
    """What the release lacks."""
    lines = [WITHHELD] if manifest["withheld"] else []
    lines += [
        f"The clips of {counted(count, 'source')} are held back: {reason}."
        for reason, count in manifest["held_back"].items()
    ]
    if not manifest["clips"]:
        lines.append("The release holds no video files.")
    if not manifest["licence"]:
        lines.append("No licence is stated for the scores.")
    return lines


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def bibtex(manifest: Manifest, year: int | None = None) -> str:
    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(BIBTEX_ESCAPES))

    fields = {
        "title": f"{{{escaped(manifest['title'])}}}",
        "author": " and ".join(map(escaped, manifest["authors"])),
        "year": year or manifest.get("date", "")[:4],
        "url": manifest.get("url"),
        "note": f"Version {manifest['version']}" + ". Simulated raters" * manifest["simulated"],
    }
    lines = "".join(f"  {key} = {{{value}}},\n" for key, value in fields.items() if value)
    return f"@misc{{{manifest['name']},\n{lines}}}"


def markdown(text: object) -> str:
    """Text on one line that Markdown shows as it is."""
    line = re.sub(r"([\\`*_\[\]<>|#~&$])", r"\\\1", " ".join(str(text).split()))
    return re.sub(r"^(\d*)([-+=.)])(?!\d)", r"\1\\\2", line)


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """A Markdown table, or nothing if there are no rows."""
    header = list(header)
    body = [[f"{cell:,}" if type(cell) is int else markdown(cell) for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
