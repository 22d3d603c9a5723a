"""README.md: a Hugging Face dataset card, whose header lets `datasets` open the folder."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from aggregation.core.release.columns import COLUMNS, FILES
from aggregation.core.release.contents import Contents
from aggregation.core.release.wording import bibtex, document, markdown, notices, summary, table

# The Hub refuses a card whose licence is not one of its identifiers.
HUB_LICENCE = re.compile(r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|mit|apache-2\.0|odbl|odc-by|pddl")


def dataset_card(contents: Contents, split_files: Mapping[str, str]) -> str:
    manifest = contents.manifest
    header = yaml.safe_dump(_header(contents, split_files), sort_keys=False)
    splits = [(name, *counts.values()) for name, counts in manifest["splits"].items()]
    columns = dict.fromkeys(column for one in contents.tables.values() for column in one.columns)
    return document(
        [
            f"---\n{header}---",
            f"# {markdown(manifest['title'])}",
            f"Version {manifest['version']}. {markdown(summary(manifest))}",
            *map(markdown, re.split(r"\n\s*\n", manifest["description"])),
            "\n".join(f"- {markdown(line)}" for line in notices(manifest)),
            table(["Split", "Sources", "Clips"], splits),
            "## Use",
            '```python\nfrom datasets import load_dataset\n\nclips = load_dataset("path/to/'
            f'{manifest["name"]}")\n```',
            "`nitjury release verify FOLDER` checks the files. [DATASHEET.md](DATASHEET.md) tells "
            "how the scores were made.",
            "## Tables",
            "Each is there as CSV and as Parquet, and as a configuration for `load_dataset`. In "
            "CSV, text that a spreadsheet would run as a formula starts with an added apostrophe.",
            table(["Table", "Holds"], [(name, FILES[name]) for name in contents.tables]),
            table(["Column", "Meaning"], [(c, COLUMNS[c]) for c in columns if c in COLUMNS]),
            "## Licence and citation",
            f"Scores: {markdown(manifest['licence'] or 'no licence is stated')}. "
            "Each clip keeps the licence of its source.",
            "\n".join(f"    {line}" for line in bibtex(manifest).splitlines()),
        ]
    )


def _header(contents: Contents, split_files: Mapping[str, str]) -> dict[str, Any]:
    manifest = contents.manifest
    licence = "-".join(manifest["licence"].lower().split())
    by_split = [{"split": split, "path": path} for split, path in split_files.items()]
    return {
        "pretty_name": " ".join(manifest["title"].split()),
        "license": licence if HUB_LICENCE.fullmatch(licence) else "other" if licence else "unknown",
        "tags": ["video", f"video-{manifest['task']}", *["simulated"] * manifest["simulated"]],
        "configs": [
            {"config_name": "stimuli", "default": True, "data_files": by_split},
            *({"config_name": name, "data_files": f"{name}.parquet"} for name in contents.others),
        ],
    }
