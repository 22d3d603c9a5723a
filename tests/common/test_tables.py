import gzip
import io
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.refusal import Refusal
from common.tables import Column, formats, read_table, write_csv

COLUMNS = [Column("video", ("file name",)), Column("mos", kind="number")]
EXPECTED = {"video": ["007", "NA"], "mos": [3.5, -1.25]}


def read(tmp_path, content, columns=COLUMNS, **options):
    path = tmp_path / "t.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, columns, **options)


@pytest.mark.parametrize(
    "content",
    [
        "video,mos\n007,3.5\nNA,-1.25",
        "\ufeffVideo;MOS\r\n007;3,5\r\nNA;-1,25\r\n",
        "video\tmos\r007\t3.5\rNA\t\N{MINUS SIGN}1.25\r",
        'Results, final\n\n File_Name | MOS \n\n 007 | 3.5\n|\nNA|"-1,25"\n\n',
        "sep=;\nvideo;mos;note\n007;3.5\nNA;-1.25;x;\n",
        'Labels,,\n,video,mos\n,007,35e-1\n,"NA",-1.25\n,,\n',
        gzip.compress(b"video,mos\n007,3.5\nNA,-1.25\n", mtime=0),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    assert read(tmp_path, content).to_dict("list") == EXPECTED


def test_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About", "this", "file"])
    sheet = book.create_sheet()
    for row in [["Title"], [], ["video", "mos"], ["007", 3.5], [], [12.0, "4,5"]]:
        sheet.append(row)
    book.save(tmp_path / "upload")
    table = read_table(tmp_path / "upload", COLUMNS)
    assert table.to_dict("index") == {
        4: {"video": "007", "mos": 3.5},
        6: {"video": "12", "mos": 4.5},
    }


def test_a_table_that_goes_on_in_another_sheet_is_not_read_in_part(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for sheet in ("Monday", "Tuesday"):
            pd.DataFrame(EXPECTED).to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(Refusal, match="sheet “Monday” and another in “Tuesday”"):
        read_table(tmp_path / "t.xlsx", COLUMNS)


def test_parquet(tmp_path):
    pd.DataFrame(EXPECTED).astype({"video": "category"}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", COLUMNS).to_dict("list") == EXPECTED


def test_file_without_a_header(tmp_path):
    table = read(tmp_path, "007, x, 3.5\nNA, y, -1.25\n", header=["video", "other", "mos"])
    assert table.to_dict("list") == EXPECTED


def test_optional_blank_and_renamed_columns(tmp_path):
    columns = [
        Column("video", kind="category").headed("Clip"),
        Column("mos", kind="number", blanks=True),
        Column("content", optional=True),
    ]
    table = read(tmp_path, "video,clip,mos\nx,b,n/a\n\ny,a,2\n", columns)
    assert list(table.video.cat.categories) == ["b", "a"]
    assert table.fillna({"mos": -1}).to_dict("list") == {"video": ["b", "a"], "mos": [-1, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nvideo,mos\n\na,1\nb,good\n", "row 5, column “mos”: “good” is not a finite"),
        ("T\nvideo,mos,note\na,1\nb,2,x\nc\nd,1,x\n", "row 5, column “mos”: the cell is empty"),
        ("video,mos\na,1e999\n", "row 2.*not a finite"),
        ('video,mos\na,"1,234"\nb,7\n', "“1,234” could be a decimal or thousands"),
        ("video;mos\na;1.234\nb;7,5\n", "“1.234” could be a decimal or thousands"),
        ("video,mos\na,1\nb,3,5\n", "row 3: 3 cells under a header of 2"),
        ('mos,video\n1,"a\n2,b\n', "row 2: a quotation mark is not closed"),
        ("video,score\na,1\n", "no column “mos”. Its columns are “video”, “score”"),
        ("video,mos,MOS\na,1,2\n", "2 columns named"),
        ("video,mos\n", "no rows"),
        ("video,mos\n,\n", "no rows"),
        ("", "no rows"),
        ("video,mos\né,1\n".encode("cp1252"), "not UTF-8"),
        (gzip.compress(b"video,mos\na,1\n", mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 broken", "not an xlsx"),
        (b"PAR1 broken", "cannot be read"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(Refusal, match=message):
        read(tmp_path, content)


def test_a_pipe_is_refused_before_any_of_it_is_lost(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refusal, match="pipe"):
        read_table(tmp_path / "pipe", COLUMNS)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 1 << 16)
    with pytest.raises(Refusal, match="unpacks to over"):
        read(tmp_path, gzip.compress(b"video,mos\n" + b"a,1\n" * 500_000))
    monkeypatch.setattr(formats, "MAX_CELLS", 5)
    with pytest.raises(Refusal, match="over the limit"):
        read(tmp_path, "video,mos\na,1\nb,2\nc,3\n")


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    out = io.StringIO()
    frame = pd.DataFrame({"=a": ["=1+1"], "b": pd.Categorical(["@x"]), "c": [-1.5], "d": [None]})
    write_csv(frame, out)
    assert out.getvalue() == "'=a,b,c,d\n'=1+1,'@x,-1.5,\n"


@given(
    st.lists(st.text("=+-@',;\"\n\r 0aé", min_size=1).filter(lambda t: t == t.strip()), min_size=1),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_what_is_written_reads_back(tmp_path_factory, texts, number):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame = pd.DataFrame({"video": texts, "mos": number})
    with np.printoptions(legacy="1.13"):
        write_csv(frame, path)
    assert read_table(path, COLUMNS).to_dict("list") == frame.to_dict("list")
