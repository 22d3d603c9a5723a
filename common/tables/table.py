"""A loaded table of text cells, and its conversion to typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from common.refusal import Refusal
from common.tables.columns import Column, header_key, quoted
from common.tables.formulas import restored

NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
THOUSANDS = r"^[+-]?[1-9]\d{0,2}%s\d{3}$"
NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\N{EN DASH}", "\N{EM DASH}"]


@dataclass(frozen=True)
class Cells:
    """A column as its distinct texts and an index into them, so each text is parsed once."""

    texts: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Cells":
        coded = column.combine_chunks()
        texts = coded.dictionary
        # After a separator and a space, the parser takes quotation marks for part of the text.
        if pc.any(pc.starts_with(texts, " ")).as_py():
            texts = pc.replace_substring_regex(texts, r'^ +"([^"]*)" *$', r"\1")
        tidy = restored(pc.utf8_trim_whitespace(texts)).dictionary_encode()
        return cls(tidy.dictionary, tidy.indices.to_numpy()[coded.indices.to_numpy()])

    def where(self, chosen_texts: pa.Array | np.ndarray) -> np.ndarray:
        return np.asarray(chosen_texts, dtype=bool)[self.codes]

    @property
    def empty(self) -> np.ndarray:
        return self.where(pc.equal(self.texts, ""))


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    cells: list[Cells]
    rows: np.ndarray
    separator: str = ""

    def find(self, column: Column) -> int | None:
        """The column's position, if the table has it."""
        keys = [header_key(header) for header in self.header]
        for key in column.keys:
            places = [place for place, found in enumerate(keys) if found == key]
            exact = [place for place in places if self.header[place] == column.header]
            if len(places := exact or places) > 1:
                raise Refusal(
                    f"{self.name} has {len(places)} columns named "
                    f"{quoted(self.header[places[0]])}. Rename all but one."
                )
            if places:
                return places[0]
        return None

    def select(self, columns: Sequence[Column]) -> pd.DataFrame:
        places = {column: self.find(column) for column in columns}
        if missing := [c for c, place in places.items() if place is None and not c.optional]:
            self.refuse_missing(missing, "Add or rename the column")
        found = {c.name: self.read(place, c) for c, place in places.items() if place is not None}
        return pd.DataFrame(found, index=pd.Index(self.rows, name="row"), copy=False)

    def read(self, place: int, column: Column) -> np.ndarray | pd.api.extensions.ExtensionArray:
        """The cells at a position, converted as the column says."""
        cells = self.cells[place]
        if not column.blanks:
            self.refuse_any(place, cells.empty, "is empty. Fill it in, or delete the row")
        if column.kind == "number":
            return self._numbers(place, column.blanks)
        used = np.bincount(cells.codes, minlength=len(cells.texts)) > 0
        texts = pd.Index(cells.texts.filter(used), dtype="str")
        codes = (np.cumsum(used, dtype=np.int32) - 1)[cells.codes]
        if column.kind == "category":
            broken = cells.where(pc.match_substring(cells.texts, "\n"))
            self.refuse_any(place, broken, "runs over several lines. Check its quotation marks")
            return pd.Categorical.from_codes(codes, categories=texts)
        return texts.array.take(codes)

    def _numbers(self, place: int, blanks: bool) -> np.ndarray:
        cells = self.cells[place]
        texts = pc.replace_substring(cells.texts, "\N{MINUS SIGN}", "-")
        is_number = pc.match_substring_regex(texts, NUMBER)
        if pc.any(commas := pc.and_(is_number, pc.match_substring(texts, ","))).as_py():
            self._check_decimal_commas(place, texts, commas)
            texts = pc.replace_substring(texts, ",", ".")
        values = pc.if_else(is_number, texts, "nan").cast(pa.float64()).to_numpy()
        wrong = ~np.isfinite(values)
        if blanks:
            wrong &= ~np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)))
        remedy = "is not a finite number. Write it like 1234.5"
        self.refuse_any(place, cells.where(wrong), remedy)
        return values[cells.codes]

    def _check_decimal_commas(self, place: int, texts: pa.Array, commas: pa.Array) -> None:
        """A comma is a decimal mark, unless the column leaves room for it to group thousands."""
        doubtful = pc.match_substring_regex(texts, THOUSANDS % ",")
        has_points = pc.any(pc.match_substring(texts, ".")).as_py()
        if doubtful != commas or (self.separator == ";" and not has_points):
            doubtful = pc.match_substring_regex(texts, THOUSANDS % r"\.")
        self.refuse_any(
            place,
            self.cells[place].where(doubtful),
            "could be a decimal or thousands. Use decimal points, and no thousands separators",
        )

    def has_numbers(self, place: int) -> bool:
        return bool(pc.any(pc.match_substring_regex(self.cells[place].texts, NUMBER)).as_py())

    def refuse_missing(self, columns: Sequence[Column], remedy: str) -> NoReturn:
        wanted = " or ".join(quoted(column.header or column.name) for column in columns)
        present = ", ".join(map(quoted, self.header[:12])) + ", …" * (len(self.header) > 12)
        raise Refusal(f"{self.name} has no column {wanted}. Its columns are {present}. {remedy}.")

    def refuse_any(self, place: int, wrong: np.ndarray, problem: str) -> None:
        """Name the first wrong cell of a column, if it has one."""
        if wrong.any():
            cells, position = self.cells[place], wrong.argmax()
            text = cells.texts[cells.codes[position]].as_py()
            raise Refusal(
                f"{self.name}, row {self.rows[position]}, column {quoted(self.header[place])}: "
                f"{quoted(text) if text else 'the cell'} {problem}."
            )
