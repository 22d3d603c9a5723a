"""Write a release's folder. The same contents give the same bytes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aggregation.core.release.card import dataset_card
from aggregation.core.release.chug import in_chug_columns
from aggregation.core.release.contents import Contents
from aggregation.core.release.croissant import croissant
from aggregation.core.release.datasheet import datasheet
from aggregation.core.release.sums import files_in, sha256_of, write_sums
from common.tables import write_csv

HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}


def write_release(folder: Path, contents: Contents, clip_sums: Mapping[str, str]) -> None:
    """Write all but the clips, which need not be in the folder: their sums are given."""
    stimuli, manifest = contents.stimuli, contents.manifest
    for name, table in contents.tables.items():
        write_csv(table, folder / f"{name}.csv")
        _write_parquet(table, folder / f"{name}.parquet")
    (folder / "splits").mkdir()
    split_files = {}
    for split, hub_name in HUB_SPLITS.items():
        if len(rows := stimuli[stimuli["split"] == split]):
            split_files[hub_name] = f"splits/{split}.parquet"
            _write_parquet(rows, folder / split_files[hub_name])
    if "comparisons" not in contents.others:
        write_csv(in_chug_columns(stimuli), folder / "chug.csv")
    (folder / "README.md").write_bytes(dataset_card(contents, split_files).encode())
    (folder / "DATASHEET.md").write_bytes(datasheet(contents).encode())
    _write_json(manifest, folder / "release.json")
    sums = {name: sha256_of(folder / name) for name in files_in(folder) if name not in clip_sums}
    _write_json(croissant(contents, sums), folder / "croissant.json")
    sums["croissant.json"] = sha256_of(folder / "croissant.json")
    write_sums(folder, {**sums, **clip_sums})


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    # Without the stored schema, every reader sees categories as plain text.
    pq.write_table(pa.Table.from_pandas(table, preserve_index=False), path, store_schema=False)


def _write_json(value: Any, path: Path) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_bytes(f"{text}\n".encode())
