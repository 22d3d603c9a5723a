"""What a release takes from the database. A field that is not named here never leaves."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd
from django.db.models import F, Q

from aggregation.core.release.clips import clip_paths, orientation_of
from aggregation.core.release.contents import METRIC_PREFIX
from aggregation.core.release.options import Options
from aggregation.core.release.rated import Material
from aggregation.core.release.splits import split_sources
from aggregation.core.scaling import Recipe
from aggregation.models import ImportedFile
from aggregation.services.reports import procedure_of
from aggregation.services.votes import recipe_for, votes_of
from annotation.votes import summary
from ingest.core.descriptors import DESCRIPTORS
from ingest.models import Source
from studies.models import Stimulus, Study

WHOLE_NUMBERS = ["width", "height", "frames", "bit_depth", "target_kbps"]
CLIP_FACTS = ["rung", *WHOLE_NUMBERS, "achieved_kbps", "fps", "duration", "codec", "transfer"]
SOURCE_FACTS = [
    *("codec", "bit_depth", "transfer", "primaries", "matrix", "range"),
    *("width", "height", "fps", "hdr10plus", "dolby_vision_profile"),
]
STATED_SETTINGS = ["votes_per_clip", "training_clips", "gold_rate", "repeat_rate", "trap_rate"]


def material_of(
    studies: list[Study], method: str, options: Options, earlier: Mapping[str, str]
) -> tuple[Material, dict[str, str]]:
    """The material, and the stored file of each clip that may go with it."""
    votes = _votes(studies)
    clips = _clips(studies)
    clips = clips[clips["content"].isin(votes["content"].unique())]
    if "stimulus" in votes:
        clips = clips[clips["stimulus"].isin(votes["stimulus"].unique())]
    linked = clips.dropna(subset="source")
    ids = dict(zip(linked["content"], map(int, linked["source"]), strict=True))
    contents = sorted(set(clips["content"]))
    collections = [study.collection_id for study in studies if study.collection_id]
    by_id = {source.pk: source for source in Source.objects.filter(collection__in=collections)}
    by_content = {name: by_id.get(ids.get(name, 0)) for name in contents}
    sources = sources_table(by_content) if ids else pd.DataFrame({"content": contents})
    twins = twins_of(collections, ids.items())
    splits = split_sources(contents, options.seed, options.shares, twins, earlier)
    files: dict[str, str] = {}
    if ids:
        of_source = clips[["content"]].join(sources.set_index("content"), on="content")
        clips = _described(clips).assign(category=of_source["category"])
        cleared = clips[of_source["held_back"].eq("") & options.clips]
        paths = clip_paths(cleared["stimulus"], cleared["file"])
        clips["clip"] = clips["stimulus"].map(paths).astype("str").fillna("")
        files = dict(zip(paths.values(), cleared["file"], strict=True))
        clips = clips.drop(columns=["source", "file", "metrics"])
    else:
        clips = clips[["stimulus", "content", "condition", "is_reference"]].assign(clip="")
    simulated = any(study.simulated for study in studies)
    return Material(votes, _recipe(studies, method), clips, sources, splits, simulated), files


def _votes(studies: list[Study]) -> pd.DataFrame:
    tables = [votes_of(study) for study in studies]
    if len(tables) == 1:
        return tables[0]
    columns = dict.fromkeys(column for table in tables for column in table.columns)
    tables = [table.reindex(columns=list(columns), fill_value="") for table in tables]
    return pd.concat(tables, ignore_index=True)


def _recipe(studies: list[Study], method: str) -> Recipe:
    recipes = [recipe_for(study, method) for study in studies]
    references = sorted({name for recipe in recipes for name in recipe.reference or ()})
    first = recipes[0]
    return Recipe(first.protocol, method, first.scale, references or None, first.anchor)


def _clips(studies: list[Study]) -> pd.DataFrame:
    of_rendition = {
        key: F(f"rendition__{key}") for key in [*CLIP_FACTS, "source", "file", "metrics"]
    }
    rows = Stimulus.objects.filter(study__in=studies, withdrawn=False).order_by("name", "pk")
    values = rows.values("content", "condition", "is_reference", stimulus=F("name"), **of_rendition)
    return pd.DataFrame(list(values)).drop_duplicates("stimulus", ignore_index=True)


def _described(clips: pd.DataFrame) -> pd.DataFrame:
    metrics = pd.DataFrame([one or {} for one in clips["metrics"]], index=clips.index)
    metrics = metrics.select_dtypes("number").sort_index(axis="columns")
    return (
        clips.astype(dict.fromkeys(WHOLE_NUMBERS, "Int64"))
        .assign(orientation=orientation_of(clips["width"], clips["height"]))
        .join(metrics.rename(columns=lambda name: f"{METRIC_PREFIX}{name}"))
    )


def sources_table(sources: Mapping[str, Source | None]) -> pd.DataFrame:
    records = [{"content": name} | _source(source) for name, source in sources.items()]
    table = pd.DataFrame(records).dropna(axis="columns", how="all")
    whole = table.columns.intersection(
        [*WHOLE_NUMBERS, "dolby_vision_profile", "max_cll", "max_fall"]
    )
    flags = table.columns.intersection(["hdr10plus"])
    return table.astype(dict.fromkeys(whole, "Int64") | dict.fromkeys(flags, "boolean"))


def held_back(source: Source) -> str:
    """Why the source's clips may not be released. Empty if they may."""
    lacks = {"no licence": not source.licence.strip(), "no consent": not source.consent}
    return " and ".join(reason for reason, holds in lacks.items() if holds)


def _source(source: Source | None) -> dict[str, object]:
    if source is None:
        return {"category": "", "held_back": "no video file"}
    light = source.facts.get("content_light") or {}
    mastering = source.facts.get("mastering_display") or {}
    return {
        # Without consent, the author has not agreed to be named.
        "title": source.title if source.consent else "",
        "author": source.author if source.consent else "",
        "licence": source.licence,
        "held_back": held_back(source),
        "category": source.category,
        **{key: source.facts.get(key) for key in SOURCE_FACTS},
        "max_cll": light.get("max_content"),
        "max_fall": light.get("max_average"),
        **{f"mastering_{key}": mastering[key] for key in sorted(mastering)},
        **{key: source.descriptors.get(key) for key in DESCRIPTORS},
    }


def twins_of(collections: list[int], ids: Iterable[tuple[str, int]]) -> list[tuple[str, str]]:
    """Links between near duplicates and between equal files, also by way of unreleased sources."""
    sources = Source.objects.filter(collection__in=collections)
    near = Source.near_duplicates.through.objects.filter(
        Q(from_source__collection__in=collections) | Q(to_source__collection__in=collections)
    )
    # No content's name has a NUL, so these keys cannot be taken for one.
    links: list[tuple[object, object]] = [*near.values_list("from_source", "to_source")]
    links += sources.exclude(sha256="").values_list("pk", "sha256")
    named = [(name, f"\0{pk}") for name, pk in ids]
    return named + [(f"\0{one}", f"\0{other}") for one, other in links]


def record_of(study: Study) -> dict[str, Any]:
    """The protocol and the screening, in counts of sessions: they tell nothing of any score."""
    if ImportedFile.objects.filter(study=study).exists():
        return {"name": study.name, "procedure": "The votes were imported from a file."}
    design, figures = study.design, summary(study)
    settings = {
        "question": design.prompt,
        "scale": ", ".join(design.scale.labels),
        **{key: getattr(design, key) for key in STATED_SETTINGS},
        **{f"gate.{key}": value for key, value in asdict(design.gate).items()},
        **{f"screening.{key}": value for key, value in asdict(design.screening).items()},
    }
    return {
        "name": study.name,
        "procedure": procedure_of(study),
        "settings": settings,
        "funnel": figures.funnel,
        "gate_failures": dict(sorted(figures.gate_failures.items())),
        "exclusions": dict(sorted(figures.exclusions.items())),
        "overridden": figures.overridden,
    }
