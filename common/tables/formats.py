"""Load each file format as text cells, from the header row down."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from common.refusal import Refusal
from common.tables.columns import Column, header_key, quoted
from common.tables.formulas import restored
from common.tables.table import Cells, Table

MAX_CELLS = 150_000_000
MAX_COLUMNS = 20_000
MAX_BYTES = 4 << 30
MAX_WORKBOOK_BYTES = 400 << 20
MAX_GZIP_RATIO = 300
HEAD_ROWS = 50
TITLE_ROWS = 6
HEAD_CHARACTERS = 1 << 20
BLOCK_BYTES = 16 << 20
SEPARATORS = ",;\t|"
CODED = pa.dictionary(pa.int32(), pa.string())

Rows = Sequence[Sequence[str]]


def load(path: Path, columns: Sequence[Column], name: str, header: Sequence[str]) -> Table:
    if path.exists() and not path.is_file():
        raise Refusal(f"{name} is a folder or a pipe. Save the table as a file, and name that.")
    with path.open("rb") as file:
        magic = file.read(4)
    loader = _Loader(path, name, {key for column in columns for key in column.keys}, list(header))
    loader.check_size(size=path.stat().st_size)
    if magic == b"\xd0\xcf\x11\xe0":
        raise Refusal(f"{name} is an old or encrypted Excel file. Save it as xlsx or CSV.")
    try:
        if magic == b"PAR1":
            return loader.parquet()
        if magic == b"PK\x03\x04":
            return loader.workbook()
        return loader.text(compressed=magic.startswith(b"\x1f\x8b"))
    except (ValueError, OSError, EOFError, csv.Error, zlib.error, pa.ArrowException) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise Refusal(f"{name} is not UTF-8 text. Save it as “CSV UTF-8” or xlsx.") from error
        cause = " ".join(str(error).split())[:200]
        raise Refusal(f"{name} cannot be read ({cause}). Save it again as CSV.") from error


class _Loader:
    def __init__(self, path: Path, name: str, keys: set[str], header: list[str]) -> None:
        self.path, self.name, self.keys, self.given_header = path, name, keys, header

    def check_size(self, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
        if rows * columns > MAX_CELLS or columns > MAX_COLUMNS or size > MAX_BYTES:
            raise Refusal(
                f"{self.name} is over the limit of {MAX_CELLS:,} cells, {MAX_COLUMNS:,} columns "
                f"or {MAX_BYTES >> 30} GB. Remove unused columns, or split it."
            )

    def find_header(self, rows: Rows) -> tuple[tuple[int, int], int, list[str]]:
        """How well these rows fit, how many of them come before the data, and the header."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        if not any(filled):
            return (-1, 0), 0, []
        if self.given_header:
            return (0, filled.count(len(self.given_header))), 0, self.given_header
        known = [len(self.keys.intersection(map(header_key, row))) for row in rows]
        # A title is narrower than the table. A wide table's header may lack its corner cell.
        full = max(max(filled) - 1, min(max(filled), 2))
        place = max(range(len(rows)), key=lambda n: (known[n] > 1 and known[n], filled[n] >= full))
        if not known[place]:
            near = range(place, min(place + TITLE_ROWS, len(rows)))
            place = next((n for n in near if known[n] and filled[n] >= full), place)
        return (known[place], filled[place]), place + 1, [cell.strip() for cell in rows[place]]

    def text(self, compressed: bool) -> Table:
        opener: Any = gzip.open if compressed else open
        with opener(self.path, "rt", encoding="utf-8-sig") as file:
            start = file.read(HEAD_CHARACTERS)
        lines = [f"{line}\n" for line in start.split("\n", HEAD_ROWS)[:HEAD_ROWS]]
        heads = {mark: self.find_header(list(_split(lines, mark))) for mark in SEPARATORS}
        separator = max(heads, key=lambda mark: heads[mark][0])
        _, above, header = heads[separator]
        skipped = _split(lines, separator)
        for _ in range(above):
            next(skipped)
        if not header or not "".join(start.split("\n", skipped.line_num)[skipped.line_num :]):
            raise self.no_rows()
        self.check_size(columns=len(header))

        uneven: list[tuple[int, list[str]]] = []

        def set_aside(row: Any) -> str:
            number = row.number - skipped.line_num + above
            uneven.append((number, [row.text]))
            return "skip" if len(uneven) * len(header) < MAX_CELLS // 10 else "error"

        names = [str(place) for place in range(len(header))]
        batches, count = [], 0
        with opener(self.path, "rb") if compressed else pa.OSFile(str(self.path)) as file:
            for batch in pyarrow.csv.open_csv(
                _Unpacked(file, self) if compressed else file,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES,
                    skip_rows=skipped.line_num,
                    column_names=names,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, CODED)),
            ):
                batches.append(batch)
                count += batch.num_rows
                self.check_size(rows=count, columns=len(header))
        numbers = np.arange(above + 1, above + 1 + count + len(uneven))
        if uneven:
            aside = np.array([number for number, _ in uneven])
            rows: Rows = [next(_split(text, separator), []) for _, text in uneven]
            batches.append(self.batch(rows, aside, len(header)))
            numbers = np.concatenate([np.delete(numbers, aside - above - 1), aside])
        body = pa.Table.from_batches(batches)
        if uneven:
            body, numbers = body.take(np.argsort(numbers)), np.sort(numbers)
        # A quotation mark that is never closed swallows the rest of the file into one cell.
        if any(column[-1].as_py().endswith("\n") for column in body.columns):
            raise Refusal(
                f"{self.name}, row {numbers[-1]}: a quotation mark is not closed. Close it."
            )
        return self.table(header, body.columns, numbers, separator)

    def workbook(self) -> Table:
        import openpyxl

        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise Refusal(
                        f"{self.name} unpacks to over {MAX_WORKBOOK_BYTES >> 20} MB. Use CSV."
                    )
            with (
                self.path.open("rb") as file,
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
            ):
                return self.best_sheet(book.worksheets)
        except (KeyError, IndexError, SyntaxError, zipfile.BadZipFile) as error:
            raise Refusal(
                f"{self.name} is not an xlsx workbook. Save it as xlsx or CSV."
            ) from error

    def best_sheet(self, sheets: Iterable[Any]) -> Table:
        found = []
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs record a wrong size.
            rows = (list(map(_as_text, row)) for row in sheet.iter_rows(values_only=True))
            head = list(islice(rows, HEAD_ROWS))
            (known, _), above, header = self.find_header(head)
            has_rows = any(map(any, head[above:]))
            found.append(((known, has_rows), sheet.title, above, header, chain(head[above:], rows)))
        found.sort(key=lambda sheet: sheet[0], reverse=True)
        fit, title, above, header, rest = found[0]
        for other_fit, other, _, other_header, _ in found[1:]:
            if other_fit == fit and fit[1] and (fit[0] or other_header == header):
                raise Refusal(
                    f"{self.name} has a table in the sheet {quoted(title)} and another in "
                    f"{quoted(other)}. Put all the rows in one sheet, or save one sheet by itself."
                )
        body = []
        for row in rest:
            body.append(row[: len(header)])
            self.check_size(rows=len(body), columns=len(header) or 1)
        numbers = np.arange(above + 1, above + 1 + len(body))
        batch = self.batch(body, numbers, len(header))
        return self.table(header, [pa.chunked_array([cells]) for cells in batch.columns], numbers)

    def parquet(self) -> Table:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self.path) as file:
            facts = file.metadata
            size = sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))
            self.check_size(rows=facts.num_rows, columns=facts.num_columns, size=size)
            names = [f.name for f in file.schema_arrow if not pa.types.is_nested(f.type)]
            columns = [
                pc.dictionary_encode(file.read([name])[0].cast(pa.string()).fill_null(""))
                for name in names
            ]
        return self.table(names, columns, np.arange(1, facts.num_rows + 1))

    def batch(self, rows: Rows, numbers: np.ndarray, width: int) -> pa.RecordBatch:
        for number, row in zip(numbers, rows, strict=True):
            if "".join(row[width:]).strip():
                raise Refusal(
                    f"{self.name}, row {number}: {len(row)} cells under a header of {width}. "
                    "Put quotation marks around any value that holds the separator."
                )
        columns = zip_longest([""] * width, *(row[:width] for row in rows), fillvalue="")
        return pa.record_batch({str(n): pa.array(c[1:], CODED) for n, c in enumerate(columns)})

    def table(
        self, header: list[str], columns: list[Any], numbers: np.ndarray, separator: str = ""
    ) -> Table:
        if not len(numbers):
            raise self.no_rows()
        cells = [Cells.of(column) for column in columns]
        filled = np.zeros(len(numbers), dtype=bool)
        for column in cells:
            filled |= ~column.empty
        if not filled.any():
            raise self.no_rows()
        if not filled.all():
            cells = [Cells(column.texts, column.codes[filled]) for column in cells]
        header = restored(pa.array(header, pa.string())).to_pylist()
        kept = [n for n, column in enumerate(cells) if header[n] or not column.empty.all()]
        return Table(
            self.name,
            [header[n] for n in kept],
            [cells[n] for n in kept],
            numbers[filled],
            separator,
        )

    def no_rows(self) -> Refusal:
        return Refusal(f"{self.name} has no rows of data. It needs a header and rows below it.")


class _Unpacked:
    """A gzip stream that stops at the size limits, however small the packed file is."""

    closed = False

    def __init__(self, file: gzip.GzipFile, loader: _Loader) -> None:
        self.file, self.loader = file, loader
        self.most = max(loader.path.stat().st_size * MAX_GZIP_RATIO, 2 * BLOCK_BYTES)

    def read(self, size: int = -1) -> bytes:
        self.loader.check_size(size=self.file.tell())
        if self.file.tell() > self.most:
            raise Refusal(
                f"{self.loader.name} unpacks to over {MAX_GZIP_RATIO} times its size. "
                "Unpack it first."
            )
        return self.file.read(size)

    def close(self) -> None:
        pass


def _split(lines: Iterable[str], separator: str) -> Any:
    # A line that is too long for the csv module is no header, whatever the separator.
    limit = csv.field_size_limit()
    usable = (line if len(line) < limit or separator in line else "\n" for line in lines)
    return csv.reader(usable, delimiter=separator, skipinitialspace=True)


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
