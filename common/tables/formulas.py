"""Keep a spreadsheet from running text as a formula, in a way that reading can undo."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Text that already starts with apostrophes gets one more, so that removing one is always right.
FORMULA = r"^('*[=+\-@\t\r])"


def defused(frame: pd.DataFrame) -> pd.DataFrame:
    safe = pd.DataFrame({place: _defuse(cells) for place, (_, cells) in enumerate(frame.items())})
    return safe.set_axis(list(_defuse(pd.Series(frame.columns, dtype=object))), axis="columns")


def _defuse(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.rename_categories(list(_defuse(cells.cat.categories.to_series())))
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype("str").str.replace(FORMULA, r"'\1", regex=True)
    if pd.api.types.is_object_dtype(cells):
        return cells.where(cells.map(lambda cell: isinstance(cell, int | float)), text)
    return text


def has_returns(frame: pd.DataFrame) -> bool:
    columns = [frame.columns.to_series(), *(cells for _, cells in frame.items())]
    texts = (cells.astype("str") for cells in columns if not pd.api.types.is_numeric_dtype(cells))
    return any(text.str.contains("\r", regex=False).any() for text in texts)


def restored(text: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, "^'" + FORMULA[1:], r"\1")
