"""Read the label files that video-quality data sets publish."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from aggregation.core.release.chug import Z95
from aggregation.core.release.clips import orientation_of
from common.refusal import Refusal
from common.tables import Column, open_table
from common.tables.table import Table

NAMES = ("video_id", "flickr_id", "vid", "file", "file_name", "stimulus", "name", "path")
VIDEO = Column("video", NAMES)
SCORE = Column("mos", ("mos_j", "MOSFull", "score"), kind="number")
CONTENT = Column("content", ("content_name", "source"), optional=True)
TEXTS = ("condition", "bitladder", "resolution", "bitrate", "orientation", "category", "type")
NUMBERS = {
    "n": ("x_Subjects", "votes"),
    "sos": ("sos_j", "stdFull"),
    "fps": ("framerate",),
    "width": (),
    "height": (),
    "ci_low": (),
    "ci_high": (),
}
COLUMNS = [
    VIDEO,
    SCORE,
    CONTENT,
    Column("split", optional=True),
    *(Column(name, optional=True, blanks=True) for name in (*TEXTS, "ref", "simulated")),
    *(Column(name, also, "number", optional=True, blanks=True) for name, also in NUMBERS.items()),
]
# LSVQ's lists have no header row.
BARE_HEADER = ("video", "duration", "rate", "mos")
# Each layout's telling headers, and its scale.
LAYOUTS = {
    "CHUG and BrightVQ": (("mos_j",), (0, 100)),
    "Beyond8Bits": (("video_id", "sos"), (0, 100)),
    "KoNViD-1k": (("flickr_id",), (1, 5)),
    "YouTube-UGC": (("MOSFull",), (1, 5)),
    "LIVE-VQC": (("File", "MOS", "pixfmt"), (0, 100)),
    "LSVQ": (BARE_HEADER, (0, 100)),
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SUMMARY_ROW = r"(grand )?(totals?|sum|average|mean):?"
YES, NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no", ""}


@dataclass(frozen=True)
class LabelFile:
    """`rows` has the columns of stimuli.csv that the file can fill. `layout` may be empty."""

    rows: pd.DataFrame
    layout: str
    scale: tuple[int, int] | None
    simulated: bool
    warnings: list[str] = field(default_factory=list)


def read_label_file(path: Path, name: str = "") -> LabelFile:
    table = _open(path, name)
    cells = table.select(COLUMNS)
    cells = _checked(table, cells)
    layout = next((key for key, (heads, _) in LAYOUTS.items() if _has(table, *heads)), "")
    rows = _clips(cells)
    if "split" in cells:
        rows["split"] = _splits(table, cells["split"], rows["content"])
    rows = rows.join(_scores(table, cells, layout))
    warnings = []
    if "content" not in cells and rows["content"].is_unique and rows["condition"].nunique() > 1:
        if "split" not in rows:
            raise Refusal(
                f"{table.name} has conditions but names no sources, so versions of one source "
                "would land in several splits. Add a “content” or a “split” column."
            )
        warnings.append(
            "The label file names no sources, so each clip counts as its own. Intervals that are "
            "bootstrapped by source will be too narrow."
        )
    simulated = "simulated" in cells and bool(cells["simulated"].str.lower().isin(YES).any())
    return LabelFile(rows, layout, _scale(rows["score"], layout), simulated, warnings)


def _open(path: Path, name: str) -> Table:
    table = open_table(path, COLUMNS, name=name)
    last = table.header[-1]
    is_number = any(map(str.isdigit, last)) and not any(map(str.isalpha, last))
    if is_number and len(table.header) == len(BARE_HEADER):
        return open_table(path, COLUMNS, name=name, header=BARE_HEADER)
    return table


def _has(table: Table, *headers: str) -> bool:
    return all(table.find(Column(header)) is not None for header in headers)


def _refuse(table: Table, column: Column, wrong: pd.Series, problem: str) -> None:
    if (place := table.find(column)) is not None:
        table.refuse_any(place, wrong.to_numpy(dtype=bool), problem)


def _checked(table: Table, cells: pd.DataFrame) -> pd.DataFrame:
    _refuse(table, VIDEO, cells["video"].duplicated(), "is listed twice. Keep one row for it")
    is_summary = cells["video"].str.fullmatch(SUMMARY_ROW, case=False)
    _refuse(table, VIDEO, is_summary, "sums up other rows. Delete that row")
    for name in cells.columns.intersection(["n", "width", "height"]):
        wrong = cells[name].notna() & ((cells[name] % 1 != 0) | ~cells[name].between(0, 1e9))
        _refuse(table, Column(name, NUMBERS[name]), wrong, "is no count. Write it like 1920")
        cells[name] = cells[name].astype("Int64")
    if "resolution" in cells:
        cells["resolution"] = cells["resolution"].str.removesuffix(".0")
    for name in cells.columns.intersection(list(TEXTS)):
        # Spellings that differ in letter case alone are one group.
        commonest = cells[name].value_counts().index.to_series()
        spelling = commonest.groupby(commonest.str.casefold()).first()
        cells[name] = cells[name].str.casefold().map(spelling)
    return cells


def _clips(cells: pd.DataFrame) -> pd.DataFrame:
    text = cells.reindex(columns=[*TEXTS, "ref"], fill_value="")
    rows = pd.DataFrame(
        {"stimulus": cells["video"], "content": cells.get("content", cells["video"])}
    )
    if "ref" in cells:
        if text["ref"].str.lower().isin(YES | NO).all():
            rows["is_reference"] = text["ref"].str.lower().isin(YES)
        elif "content" not in cells:  # Then it names each clip's reference.
            rows["content"] = text["ref"].where(text["ref"] != "", cells["video"])
    # Beside a resolution, a bitrate such as 0.5M names a rung. A bare number is a measurement.
    is_rung = (text["resolution"] != "") & text["bitrate"].str.contains(r"(?i)\d ?[km]|^ref")
    rung = (text["resolution"] + "_" + text["bitrate"]).where(is_rung, "")
    rung = text["bitladder"].str.strip("_") if "bitladder" in cells else rung
    rows["condition"] = cells.get("condition", rung)
    if is_rung.any():
        rate = text["bitrate"].str.lower().str.extract(r"^(\d{1,6}(?:\.\d+)?) ?([km])")
        kbps = rate[0].astype(float) * rate[1].map({"k": 1, "m": 1000}).astype(float)
        rows = rows.assign(rung=rung, target_kbps=kbps.round().astype("Int64"))
    rows = rows.join(cells.filter(["resolution", "category", "type", "fps", "width", "height"]))
    if "orientation" in cells:
        rows["orientation"] = cells["orientation"].str.normalize("NFKC").str.lower().str.strip(".")
    elif "width" in cells and "height" in cells:
        rows["orientation"] = orientation_of(cells["width"], cells["height"])
    return rows


def _splits(table: Table, given: pd.Series, contents: pd.Series) -> pd.Series:
    splits, column = given.str.lower().map(SPLIT_NAMES), Column("split")
    _refuse(table, column, splits.isna(), "is no split. Use train, val or test")
    strays = splits != splits.groupby(contents).transform("first")
    _refuse(table, column, strays, "puts a source in a second split. Fix or delete the column")
    return splits


def _scores(table: Table, cells: pd.DataFrame, layout: str) -> pd.DataFrame:
    scores = cells.filter(["mos", "ci_low", "ci_high", "n", "sos"]).rename(columns={"mos": "score"})
    if "sos" in cells and "ci_low" not in cells:
        _refuse(table, Column("sos", NUMBERS["sos"]), cells["sos"] < 0, "is negative. Correct it")
        error = None
        if layout in ("CHUG and BrightVQ", "Beyond8Bits"):
            error = cells["sos"]  # At about 3 on a scale of 100, it is a standard error.
        elif "n" in cells:
            error = cells["sos"] / cells["n"].astype(float).replace(0, float("nan")) ** 0.5
        if error is not None:
            scores["ci_low"] = scores["score"] - Z95 * error
            scores["ci_high"] = scores["score"] + Z95 * error
    return scores


def _scale(scores: pd.Series, layout: str) -> tuple[int, int] | None:
    """The layout's scale, unless the scores belie it: other sets borrow these layouts."""
    if not layout:
        return None
    low, high = LAYOUTS[layout][1]
    return (low, high) if scores.min() >= low and high / 10 < scores.max() <= high else None
