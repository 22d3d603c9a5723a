"""Which of a recipe's outputs a collection still lacks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ingest.core.facts import ClipFacts
from ingest.models import Collection, Source
from transcode.core.estimate import Estimate
from transcode.core.outputs import Output
from transcode.core.recipes import Recipe
from transcode.models import Rendition


def made_from(sha256: str, start: float, seconds: float) -> str:
    return f"{sha256} {start:.4f} {seconds:.4f}"


class Lacking(NamedTuple):
    pk: int
    name: str
    seconds: float


class Cohort(NamedTuple):
    """What sources have in common when any recipe would make the same outputs of them."""

    width: int
    height: int
    transfer: str
    fps: int
    made: frozenset[str]


class Inventory:
    """A collection's accepted sources and their renditions, read once for any number of recipes."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._by_kind: dict[str, dict[Cohort, list[Lacking]]] = {}

    def lacking(self, recipe: Recipe) -> list[Lacking]:
        """The sources that lack any of the recipe's outputs, by name."""
        sources = [source for _, _, members in self._gaps(recipe) for source in members]
        return sorted(sources, key=lambda source: source.name)

    def estimate(self, recipe: Recipe) -> Estimate:
        estimate = Estimate()
        for cohort, outputs, members in self._gaps(recipe):
            seconds = sum(source.seconds for source in members)
            for output in outputs:
                estimate.add(output, cohort.fps, seconds, len(members))
        return estimate

    def _gaps(self, recipe: Recipe) -> Iterator[tuple[Cohort, list[Output], list[Lacking]]]:
        if recipe.kind not in self._by_kind:
            self._by_kind[recipe.kind] = self._cohorts(recipe)
        for cohort, members in self._by_kind[recipe.kind].items():
            facts = ClipFacts(width=cohort.width, height=cohort.height, transfer=cohort.transfer)
            if outputs := [one for one in recipe.outputs(facts) if one.key not in cohort.made]:
                yield cohort, outputs, members

    def _cohorts(self, recipe: Recipe) -> dict[Cohort, list[Lacking]]:
        made = defaultdict(list)
        rows = Rendition.objects.filter(source__collection=self.collection, kind=recipe.kind)
        for pk, origin, key in rows.values_list("source", "made_from", "recipe").iterator():
            made[pk, origin].append(key)
        cohorts = defaultdict(list)
        sources = self.collection.sources.filter(state=Source.State.ACCEPTED).values_list(
            "pk", "name", "sha256", "trim_start", "trim_seconds", "facts"
        )
        for pk, name, sha256, start, trim_seconds, facts in sources.iterator():
            seconds = recipe.seconds(trim_seconds)
            keys = frozenset(made.get((pk, made_from(sha256, start, seconds)), ()))
            fps = max(round(facts["fps"]), 1)
            cohort = Cohort(facts["width"], facts["height"], facts["transfer"], fps, keys)
            cohorts[cohort].append(Lacking(pk, name, min(seconds, facts["duration"] - start)))
        return cohorts
