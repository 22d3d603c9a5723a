"""The one reader of users' tables, and a writer of CSV that is safe in a spreadsheet.

Importing this package is cheap: pandas and pyarrow load at the first call.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO

from common.tables.columns import Column

if TYPE_CHECKING:
    import pandas as pd

    from common.tables.table import Table

__all__ = ["Column", "open_table", "read_table", "write_csv"]


def open_table(
    path: Path | str, columns: Sequence[Column], *, name: str = "", header: Sequence[str] = ()
) -> "Table":
    """Load a file whose layout is not known yet. `columns` help to find its header row."""
    from common.tables.formats import load

    return load(Path(path), columns, name or Path(path).name, header)


def read_table(
    path: Path | str, columns: Sequence[Column], *, name: str = "", header: Sequence[str] = ()
) -> "pd.DataFrame":
    """Read CSV, gzipped CSV, xlsx or Parquet. The index is each row's number in the file.

    Messages call the file `name`. Give `header` for a file that has no header row.
    """
    return open_table(path, columns, name=name, header=header).select(columns)


def write_csv(frame: "pd.DataFrame", target: Path | str | TextIO) -> None:
    """Write without the index. Text that would run as a formula gets a leading apostrophe."""
    import numpy as np

    from common.tables.formulas import defused, has_returns

    safe = defused(frame)
    # The csv module leaves a carriage return unquoted, where it would start a new row.
    quoting: Literal[0, 2] = csv.QUOTE_NONNUMERIC if has_returns(safe) else csv.QUOTE_MINIMAL
    # Importing colour-science sets NumPy's legacy printing, which would cut numbers to 12 digits.
    with np.printoptions(legacy=False):
        safe.to_csv(target, index=False, lineterminator="\n", quoting=quoting)
