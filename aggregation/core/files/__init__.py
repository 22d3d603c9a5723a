"""Users' files of votes: long and wide tables, pwcmp's tables and sureal's data sets."""

from pathlib import Path

from aggregation.core.files import comparisons, ratings, sureal
from aggregation.core.files.layout import Layout, VoteFile
from aggregation.core.files.sureal_writer import write_sureal
from common.refusal import Refusal
from common.tables import open_table

__all__ = ["Layout", "VoteFile", "read_comparisons", "read_ratings", "read_votes", "write_sureal"]

USUAL = Layout()


def read_votes(path: Path | str, layout: Layout = USUAL, *, name: str = "") -> VoteFile:
    """Read ratings or comparisons, whichever the file holds. Messages call the file `name`."""
    name = name or Path(path).name
    if name.lower().endswith((".json", ".py")):
        return sureal.read(Path(path), name, layout.scale)
    table = open_table(path, [*ratings.columns(layout), *comparisons.columns(layout)], name=name)
    reader = comparisons if comparisons.holds_pairs(table, layout) else ratings
    return reader.read(table, layout)


def read_ratings(path: Path | str, layout: Layout = USUAL) -> VoteFile:
    found = read_votes(path, layout)
    if found.paired:
        raise Refusal(f"{Path(path).name} holds comparisons of pairs. Scale it with `nitjury jod`.")
    return found


def read_comparisons(path: Path | str, layout: Layout = USUAL) -> VoteFile:
    name = Path(path).name
    if not name.lower().endswith((".json", ".py")):
        return comparisons.read(open_table(path, comparisons.columns(layout)), layout)
    found = read_votes(path, layout)
    if not found.paired:
        raise Refusal(f"{name} holds ratings. Score it with `nitjury mos`.")
    return found
