"""Releases for tests, made from a table of labels with no study behind them."""

import shutil

import numpy as np
import pandas as pd
from django.utils import timezone

from aggregation.core.release.contents import SIMULATED, assemble
from aggregation.core.release.splits import split_sources
from aggregation.models import Release
from aggregation.services.release_files import store_release
from aggregation.services.releases import Options, facts_of, new_release

RUNGS = {"360p_200k": 25, "720p_500k": 45, "720p_2000k": 62, "reference": 75}


def make_labels(sources=20, seed=0):
    """Scores on 0-100 that follow the rung and the source, split 70/10/20."""
    random = np.random.default_rng(seed)
    contents = [f"source{n:02}" for n in range(sources)]
    splits = split_sources(contents)
    labels = pd.DataFrame(
        {
            "stimulus": f"{content}/{rung}",
            "content": content,
            "condition": rung,
            "split": splits[content],
            "score": level + offset + random.normal(0, 3),
            "n": 30,
            "rung": rung,
            "orientation": ("landscape", "portrait")[at % 2],
            "category": ("night", "day", "indoor")[at % 3],
            "clip": "",
        }
        for at, (content, offset) in enumerate(
            zip(contents, random.normal(0, 7, sources), strict=True)
        )
        for rung, level in RUNGS.items()
    )
    return labels.assign(ci_low=labels.score - 4, ci_high=labels.score + 4)


def make_release(
    owner, name="sample", *, labels=None, sources=20, published=False, withheld=False, **options
):
    """A ready release. `options` are those of `Options`, such as task="fluency"."""
    labels = make_labels(sources) if labels is None else labels
    options = Options(withhold=withheld, **options)
    facts = {"simulated": True, "labels": SIMULATED, "unit": "MOS", "scale": [0, 100]}
    others = {"sources": labels[["content", "split"]].drop_duplicates()}
    shutil.rmtree(Release(name=name).folder, ignore_errors=True)  # Left by an earlier test.
    with new_release(name, owner, options, simulated=True) as release:
        facts |= facts_of(release)
        store_release(release, assemble(name, options, labels, others, facts), {})
    if published:
        release.published, release.published_at = True, timezone.now()
        release.save()
    return release
