"""A release in memory, parted into what is public and what only the server keeps."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from aggregation.core.release.options import SPLITS, Options
from common.refusal import Refusal

FORMAT = 1
FIRST_COLUMNS = ["stimulus", "content", "condition", "split", "score", "ci_low", "ci_high", "n"]
SLICES = ("condition", "rung", "orientation", "category", "transfer", "resolution", "type")
# What is known of a clip without any vote. Every other column is emptied where labels are withheld.
OPEN_COLUMNS = {
    *("stimulus", "content", "split", "clip", "is_reference", "simulated", *SLICES),
    *("width", "height", "fps", "frames", "duration", "codec", "bit_depth", "primaries"),
    *("target_kbps", "achieved_kbps"),
}
METRIC_PREFIX = "metric_"
SIMULATED = "The raters were simulated. These scores are not people's opinions."


@dataclass(frozen=True)
class Contents:
    """`labels` has the withheld scores too, and is never written into the folder.

    `stimuli` and `others` (tables by name, such as sources and ratings) are public.
    """

    manifest: dict[str, Any]
    labels: pd.DataFrame
    stimuli: pd.DataFrame
    others: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"stimuli": self.stimuli, **self.others}


def assemble(
    name: str,
    options: Options,
    labels: pd.DataFrame,
    others: dict[str, pd.DataFrame],
    facts: dict[str, Any],
) -> Contents:
    """`others` has at least sources. `facts` go into the manifest, so hold no test label."""
    # By name, because a file's own order may be that of its scores.
    labels = labels.sort_values("stimulus", ignore_index=True)
    labels = labels.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *labels.columns])))
    labels["n"] = labels["n"].astype("Int64")
    if facts.get("simulated"):
        labels["simulated"] = True
        others = {key: table.assign(simulated=True) for key, table in others.items()}
    stimuli = labels.copy()
    if options.withhold:
        check_withholding(labels["split"])
        for column in labels.columns:
            if column not in OPEN_COLUMNS and not column.startswith(METRIC_PREFIX):
                stimuli[column] = stimuli[column].mask(stimuli["split"] == "test")
    held_back = others["sources"].get("held_back", pd.Series()).replace("", None).dropna()
    by_split = {split: labels[labels["split"] == split] for split in SPLITS}
    manifest = {
        "format": FORMAT,
        "name": name,
        "version": 1,
        "title": options.title or name,
        "description": options.description,
        "authors": [one.strip() for one in options.authors.split(";") if one.strip()],
        "licence": options.licence,
        "task": options.task or "quality",
        "simulated": False,
        "withheld": options.withhold,
        "sources": labels["content"].nunique(),
        "stimuli": len(labels),
        "clips": int((labels["clip"] != "").sum()) if "clip" in labels else 0,
        "held_back": {str(why): int(n) for why, n in held_back.value_counts().sort_index().items()},
        "seed": options.seed,
        "split_method": "Sources were drawn into train, val and test in the shares {}/{}/{}, with "
        "the seed {}. Known near duplicates share a split.".format(*options.shares, options.seed),
        "splits": {
            split: {"sources": rows["content"].nunique(), "stimuli": len(rows)}
            for split, rows in by_split.items()
        },
        "slices": [key for key in SLICES if key in labels and labels[key].nunique() > 1],
    }
    return Contents(manifest | facts, labels, stimuli, others)


def check_withholding(splits: pd.Series) -> None:
    if not (splits == "test").any():
        raise Refusal("There is no test split to withhold. Add sources, or give it a larger share.")
    if (splits == "test").all():
        raise Refusal("Every source is in the test split. Give train a share, or withhold nothing.")
