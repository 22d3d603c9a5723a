"""What a job does for one source: make the renditions that it lacks, and measure them."""

from dataclasses import fields, replace
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from common import storage
from common.jobs.run import Run
from common.refusal import Refusal
from ingest.models import Source
from transcode import files
from transcode.core.excerpt import Excerpt
from transcode.core.outputs import EncodedClip, Output
from transcode.core.recipes import Recipe
from transcode.core.render import render
from transcode.models import Rendition
from transcode.plans import made_from


class Maker:
    """Each rendition is saved as soon as it is verified, so a job that is run again goes on."""

    def __init__(self, run: Run, source: Source, recipe: Recipe) -> None:
        self.run, self.source, self.recipe = run, source, recipe
        self.origin = self._origin(source)
        # Sources of one batch stutter at different moments.
        self.seed = recipe.seed + int(source.sha256[:8] or "0", 16)

    def make(self) -> dict[str, int]:
        outputs = self.recipe.outputs(self.source.clip_facts)
        made = set(self._current().values_list("recipe", flat=True))
        lacking = [output for output in outputs if output.key not in made]
        self._check_replaceable(lacking)
        to_encode = {output.name: output for output in lacking if not self._copy_twin(output)}
        if to_encode:
            seconds = self.recipe.seconds(self.source.trim_seconds)
            with storage.local_copy(self.source.file) as path, storage.scratch_folder() as folder:
                excerpt = Excerpt.of(path, self.source.trim_start, seconds, "any")
                seeded = [self._seeded(output) for output in to_encode.values()]
                for output, clip in render(excerpt, seeded, folder, self._progress):
                    self._save(to_encode[output.name], clip)
        return {
            "encoded": len(to_encode),
            "copied": len(lacking) - len(to_encode),
            "kept": len(outputs) - len(lacking),
        }

    def _origin(self, source: Source) -> str:
        return made_from(source.sha256, source.trim_start, self.recipe.seconds(source.trim_seconds))

    def _progress(self, fraction: float) -> None:
        self.run.progress(fraction, "Encoding")

    def _seeded(self, output: Output) -> Output:
        if not output.stutter:
            return output
        return replace(output, stutter=replace(output.stutter, seed=self.seed))

    def _current(self) -> QuerySet[Rendition]:
        return self.source.renditions.filter(kind=self.recipe.kind, made_from=self.origin)

    def _outdated(self, outputs: list[Output]) -> QuerySet[Rendition]:
        """Those cut from another window, which must not mix with these, and those replaced."""
        conditions = [self.recipe.condition(output) for output in outputs]
        other_window = Q(kind=self.recipe.kind) & ~Q(made_from=self.origin)
        return self.source.renditions.filter(other_window | Q(condition__in=conditions))

    def _check_replaceable(self, outputs: list[Output]) -> None:
        outdated = self._outdated(outputs)
        if imported := outdated.filter(kind=Rendition.Kind.IMPORTED).first():
            raise Refusal(
                f"An imported rendition is already named “{imported.condition}”. Delete it first."
            )
        if outdated.exists():
            # A dry run, to be refused before the encoding and not after it.
            with transaction.atomic():
                files.delete_renditions(outdated)
                transaction.set_rollback(True)

    def _copy_twin(self, output: Output) -> bool:
        """The same clip may have been transcoded in another collection."""
        twin = Rendition.objects.filter(made_from=self.origin, recipe=output.key).first()
        if twin is None:
            return False
        facts: dict[str, Any] = {
            one.name: getattr(twin, one.name) for one in fields(EncodedClip) if one.name != "path"
        }
        try:
            with storage.local_copy(twin.file) as path:
                self._save(output, EncodedClip(path=path, **facts))
        except FileNotFoundError:
            return False
        return True

    def _save(self, output: Output, clip: EncodedClip) -> None:
        with files.stored(clip) as file_fields, self.run.writing():
            # The lock orders this against other jobs of the source, and against a new window.
            now = Source.objects.select_for_update().filter(pk=self.source.pk).first()
            if now is None or self._origin(now) != self.origin:
                raise Refusal("The source changed while it was being encoded. Start again.")
            if self._current().filter(recipe=output.key).exists():
                return
            files.delete_renditions(self._outdated([output]).exclude(kind=Rendition.Kind.IMPORTED))
            Rendition.objects.create(
                source=self.source,
                kind=self.recipe.kind,
                condition=self.recipe.condition(output),
                is_reference=output.is_reference,
                target_kbps=output.kbps,
                made_from=self.origin,
                recipe=output.key,
                rung=output.rung,
                seed=self.seed if output.stutter else None,
                **file_fields,
            )


def measure_source(run: Run, source: Source) -> int:
    """Compare each ladder rendition that has no metrics yet with the frames it was made from."""
    from transcode.core.metrics import measure

    seconds = Recipe("ladder").seconds(source.trim_seconds)
    origin = made_from(source.sha256, source.trim_start, seconds)
    waiting = list(source.renditions.filter(kind="ladder", made_from=origin, metrics={}))
    if not waiting:
        return 0
    with storage.local_copy(source.file) as path:
        excerpt = Excerpt.of(path, source.trim_start, seconds, "any")
        for done, rendition in enumerate(waiting):

            def progress(fraction: float, done: int = done) -> None:
                run.progress((done + fraction) / len(waiting), "Measuring")

            with storage.local_copy(rendition.file) as encoded:
                metrics = measure(excerpt, encoded, progress)
            with run.writing():
                Rendition.objects.filter(pk=rendition.pk).update(metrics=metrics)
    return len(waiting)
