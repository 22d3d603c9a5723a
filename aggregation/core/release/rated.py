"""A release's contents from votes."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aggregation.core.release.contents import SIMULATED, Contents, assemble, check_withholding
from aggregation.core.release.options import Options
from aggregation.core.report import Context
from aggregation.core.report.halves import split_half_srcc
from aggregation.core.report.methods import methods_paragraph
from aggregation.core.scaling import Recipe, Scaled, scale_votes

NO_SOURCES = (
    "The votes name no sources, so each clip counts as its own, and versions of one source may be "
    "in several splits."
)


@dataclass(frozen=True)
class Material:
    """What studies give a release.

    `clips` has stimulus, content, condition and what else is known of each clip; `sources` has
    a row for each content. `splits` gives each content's split.
    """

    votes: pd.DataFrame
    recipe: Recipe
    clips: pd.DataFrame
    sources: pd.DataFrame
    splits: Mapping[str, str]
    simulated: bool = False


def from_votes(name: str, options: Options, material: Material, facts: dict[str, Any]) -> Contents:
    """Public scores and figures come from public votes alone, so they say nothing of the rest."""
    votes, recipe = material.votes, material.recipe
    sources = material.sources.assign(split=material.sources["content"].map(material.splits))
    hidden = []
    if options.withhold:
        check_withholding(sources["split"])
        tests = sources["content"][sources["split"] == "test"]
        scores = _scale(released_votes(votes), recipe).stimuli
        hidden = [scores[scores["content"].isin(tests)]]
        votes = votes[~votes["content"].isin(tests)]
    votes = released_votes(votes)
    scaled = _scale(votes, recipe)
    labels = _with_clips(pd.concat([scaled.stimuli, *hidden]), material.clips, recipe.paired)
    if "unpooled_score" in labels:
        labels.insert(0, "unpooled_score", labels.pop("unpooled_score"))
    labels["split"] = labels["content"].map(material.splits)
    others = {
        "sources": sources[["content", "split", *material.sources.columns.drop("content")]],
        "comparisons" if recipe.paired else "ratings": votes,
        "raters": scaled.raters,
    }
    nameless = bool((labels["content"] == labels["stimulus"]).all())
    facts = facts | {
        "simulated": material.simulated,
        "labels": SIMULATED if material.simulated else "The scores come from raters' votes.",
        "unit": recipe.unit,
        "scale": None if recipe.unit in ("JOD", "z-score") else recipe.scale,
        "raters": len(scaled.raters),
        "votes": len(votes),
        "methods": _methods(votes, scaled, material.simulated),
        "recipe": asdict(scaled.recipe),
        "warnings": scaled.warnings + [NO_SOURCES] * nameless,
    }
    return assemble(name, options, labels, others, facts)


def released_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """Number the raters afresh, and sort: neither a stored id nor the order of voting is left."""
    text = {
        str(name): cells.astype("category").cat.remove_unused_categories()
        for name, cells in votes.select_dtypes(exclude="number").items()
    }
    raters = sorted(
        text["rater"].cat.categories, key=lambda name: hashlib.sha256(name.encode()).digest()
    )
    numbers = {rater: f"r{at:0{len(str(len(raters)))}}" for at, rater in enumerate(raters, 1)}
    text["rater"] = text["rater"].cat.rename_categories(numbers)
    ordered = {
        name: cells.cat.reorder_categories(cells.cat.categories.sort_values())
        for name, cells in text.items()
    }
    return votes.assign(**ordered).sort_values(list(votes.columns), ignore_index=True)


def _scale(votes: pd.DataFrame, recipe: Recipe) -> Scaled:
    if isinstance(recipe.reference, list):
        rated = set(votes["stimulus"].cat.categories)
        recipe = replace(recipe, reference=sorted(rated.intersection(recipe.reference)) or None)
    return scale_votes(votes, recipe)


def _methods(votes: pd.DataFrame, scaled: Scaled, simulated: bool) -> str:
    halves = split_half_srcc(votes, scaled.recipe)
    return methods_paragraph(votes, scaled, Context(simulated=simulated), halves)


def _with_clips(scores: pd.DataFrame, clips: pd.DataFrame, paired: bool) -> pd.DataFrame:
    keys = ["content", "condition"] if paired else ["stimulus"]
    repeated = clips.columns.intersection(list(scores.columns)).drop(keys)
    scores = scores.drop(columns=repeated).astype(dict.fromkeys(keys, "str"))
    return scores.replace([np.inf, -np.inf], np.nan).merge(clips, on=keys, validate="one_to_one")
