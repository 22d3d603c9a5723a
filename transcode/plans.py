"""Which of a recipe's outputs a collection still lacks."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from ingest.core.facts import ClipFacts
from ingest.models import Collection, Source
from transcode.core.estimate import Estimate
from transcode.core.outputs import Output
from transcode.core.recipes import Recipe
from transcode.models import Rendition


def made_from(sha256: str, start: float, seconds: float) -> str:
    return f"{sha256} {start:.4f} {seconds:.4f}"


class Lack(NamedTuple):
    source_id: int
    name: str
    outputs: tuple[Output, ...]
    fps: float
    seconds: float


class Inventory:
    """A collection's accepted sources and their renditions, read once for any number of recipes."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    @cached_property
    def _sources(self) -> list[tuple[Any, ...]]:
        accepted = self.collection.sources.filter(state=Source.State.ACCEPTED).order_by("name")
        return list(
            accepted.values_list("pk", "name", "sha256", "trim_start", "trim_seconds", "facts")
        )

    @cached_property
    def _made(self) -> defaultdict[tuple[int, str, str], set[str]]:
        made = defaultdict(set)
        rows = Rendition.objects.filter(source__collection=self.collection)
        for source, kind, origin, key in rows.values_list("source", "kind", "made_from", "recipe"):
            made[source, kind, origin].add(key)
        return made

    def lacking(self, recipe: Recipe) -> list[Lack]:
        by_shape: dict[tuple[int, int, str], list[Output]] = {}
        lacks = []
        for pk, name, sha256, start, trim_seconds, facts in self._sources:
            width, height, transfer = shape = facts["width"], facts["height"], facts["transfer"]
            if shape not in by_shape:
                alike = ClipFacts(width=width, height=height, transfer=transfer)
                by_shape[shape] = recipe.outputs(alike)
            seconds = recipe.seconds(trim_seconds)
            made = self._made.get((pk, recipe.kind, made_from(sha256, start, seconds)), ())
            if outputs := tuple(one for one in by_shape[shape] if one.key not in made):
                seconds = max(min(seconds, facts["duration"] - start), 0)
                lacks.append(Lack(pk, name, outputs, facts["fps"], seconds))
        return lacks

    def estimate(self, recipe: Recipe) -> Estimate:
        alike: defaultdict[tuple[Any, ...], list[Lack]] = defaultdict(list)
        for lack in self.lacking(recipe):
            alike[(max(round(lack.fps), 1), *map(id, lack.outputs))].append(lack)
        estimate = Estimate()
        for (fps, *_), lacks in alike.items():
            seconds = sum(lack.seconds for lack in lacks)
            for output in lacks[0].outputs:
                estimate.add(output, fps, seconds, len(lacks))
        return estimate
