"""Write or discard a plan in short transactions, since other studies' votes wait for each one."""

from random import Random

from common.database.steps import Writing, insert_in_steps
from common.refusal import Refusal
from studies.core.items import Clip, known_scores, new_items
from studies.models import Item, Stimulus, Study

ROWS_PER_TRANSACTION = 1000


class Superseded(Refusal):
    def __init__(self) -> None:
        super().__init__("The study was launched again or deleted meanwhile. Look at it again.")


def write_plan(study: Study, clips: list[Clip], writing: Writing) -> None:
    stimuli = (
        Stimulus(
            study_id=study.pk,
            rendition_id=clip.rendition_id,
            name=clip.name,
            content=clip.content,
            condition=clip.condition,
            is_reference=clip.is_reference,
        )
        for clip in clips
    )
    insert_in_steps(writing, stimuli, ROWS_PER_TRANSACTION)
    ids = dict(study.stimuli.values_list("rendition", "pk"))
    if ids.keys() != {clip.rendition_id for clip in clips}:
        raise Superseded
    known = known_scores(study.design, study.golden, {clip.name: clip.content for clip in clips})
    items = (
        Item(
            study_id=study.pk,
            stimulus_id=ids[clip.rendition_id],
            other_id=ids[other.rendition_id] if other else None,
            expected=known(clip.name, other.name if other else None),
            wanted=wanted,
            need=wanted,
            shuffle=shuffle,
        )
        for clip, other, wanted, shuffle in new_items(study.design, clips, Random(study.seed))
    )
    insert_in_steps(writing, items, ROWS_PER_TRANSACTION)


def discard_plan(study: Study, writing: Writing) -> None:
    for rows in (study.items.all(), study.stimuli.all()):
        while step := list(rows.values_list("pk", flat=True)[:ROWS_PER_TRANSACTION]):
            with writing():
                rows.filter(pk__in=step).delete()
