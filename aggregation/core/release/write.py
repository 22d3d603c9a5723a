"""Write a release's folder. The same contents give the same bytes."""

import json
from collections.abc import Mapping
from pathlib import Path

from aggregation.core.release.contents import Contents
from aggregation.core.release.sums import files_in, sha256_of, write_sums
from common.tables import write_csv


def write_release(folder: Path, contents: Contents, clip_sums: Mapping[str, str]) -> None:
    for name, table in {"stimuli": contents.stimuli, **contents.others}.items():
        write_csv(table, folder / f"{name}.csv")
    (folder / "release.json").write_text(json.dumps(contents.manifest, indent=2))
    write_sums(
        folder, {name: sha256_of(folder / name) for name in files_in(folder)} | dict(clip_sums)
    )
