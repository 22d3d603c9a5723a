"""A study's life cycle. Each function also brings the instance that it is given up to date."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from operator import attrgetter
from typing import Any

import tomli_w
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q
from django.utils import timezone

from common.database.statements import update
from common.database.steps import Writing
from common.refusal import Refusal
from ingest.models import Collection, Source
from portal.access import visible
from studies.clips import accepted_sources, as_clips, chosen_renditions, offered_renditions
from studies.core import preflight as checks
from studies.core.design import Design, parse_toml
from studies.core.items import Clip, known_scores
from studies.core.presets import find_preset
from studies.core.workload import Workload, estimate
from studies.models import Item, Stimulus, Study
from studies.plan.making import Superseded, discard_plan, write_plan
from transcode.services import is_transcoding

State = Study.State
MAX_GOLDEN_CLIPS = 2_000


def create_study(
    collection: Collection | None,
    name: str,
    owner: User,
    preset: str = "quality",
    simulated: bool = False,
    **design_changes: Any,
) -> Study:
    study = Study(collection=collection, name=_name(name), owner=owner, simulated=simulated)
    study.design = _preset_design(study, preset).changed(**design_changes)
    study.save()
    return study


def _preset_design(study: Study, name: str) -> Design:
    preset = find_preset(name)
    has_its_kinds = offered_renditions(study).filter(kind__in=preset.kinds).exists()
    return preset.design.changed(kinds=preset.kinds if has_its_kinds else ())


@transaction.atomic
def change_design(study: Study, /, **changes: Any) -> None:
    _require(study, "redesigned; clone it instead", State.DRAFT)
    study.design = study.design.changed(**changes)
    study.save(update_fields=["stored_design"])


def workload(study: Study) -> Workload:
    return review(study)[1]


def review(study: Study) -> tuple[list[str], Workload]:
    """The pre-flight check and the workload, from one reading of the clips."""
    clips, design = as_clips(chosen_renditions(study)), study.design
    work = estimate(design, checks.complete_clips(design, clips), bool(study.golden))
    return _problems(study, clips), work


def _problems(study: Study, clips: list[Clip]) -> list[str]:
    """Each thing that stands in the way of a launch, with its remedy."""
    if study.collection is None:
        return ["The study has no collection. Choose one."]
    sources = list(accepted_sources(study).values_list("name", flat=True))
    found = list(checks.problems(study.design, sources, clips, study.golden))
    checking = Source.objects.filter(collection=study.collection_id, state=Source.State.CHECKING)
    if names := checks.some(checking.values_list("name", flat=True)):
        found.append(f"Still being checked: {names}. Wait until that is done.")
    if is_transcoding(study.collection):
        found.append("The collection's clips are still being made. Wait until that is done.")
    return found


def launch(study: Study) -> None:
    """Freeze the design and the set of clips, make the plan, and open the study to raters.

    The plan is written in steps while the study is still a draft. Until the last step,
    `launched_at` names the launch that may write: a later one takes over, and first discards
    whatever an earlier or a killed one has left.
    """
    with transaction.atomic():
        _require(study, "launched", State.DRAFT)
        study.refresh_from_db(fields=["collection"])
        Study.objects.filter(pk=study.pk).update(launched_at=(claim := timezone.now()))
    claimed = Study.objects.filter(pk=study.pk, state=State.DRAFT, launched_at=claim)

    @contextmanager
    def writing() -> Iterator[Study]:
        with transaction.atomic():
            if not (stored := claimed.select_for_update(no_key=True).first()):
                raise Superseded
            yield stored

    try:
        _launch(study, writing)
    except Exception:
        with suppress(Superseded):
            discard_plan(study, writing)
            claimed.update(launched_at=None)
        raise


def _launch(study: Study, writing: Writing) -> None:
    discard_plan(study, writing)
    offered = as_clips(chosen_renditions(study))
    if problems := _problems(study, offered):
        raise Refusal(" ".join(problems))
    clips = checks.complete_clips(study.design, offered)
    all_sdr = all(clip.transfer == "sdr" for clip in clips)
    try:
        write_plan(study, clips, writing)
    except IntegrityError:
        raise Refusal("A clip was deleted during the launch. Launch the study again.") from None
    planned_from = attrgetter("design", "golden", "collection_id")
    with writing() as stored:
        if planned_from(stored) != planned_from(study):
            raise Refusal("The study was changed during its launch. Check it, and launch it again.")
        if all_sdr:
            study.design = study.design.changed(gate={"hdr": False, "headroom": False})
        study.state, study.launched_at = State.LIVE, timezone.now()
        study.save(update_fields=["state", "launched_at", "stored_design"])


@transaction.atomic
def pause(study: Study) -> None:
    """Let nobody new start. Sessions under way go on."""
    _require(study, "paused", State.LIVE)
    study.state = State.PAUSED
    study.save(update_fields=["state"])


@transaction.atomic
def resume(study: Study) -> None:
    _require(study, "resumed", State.PAUSED)
    study.state = State.LIVE
    study.save(update_fields=["state"])


@transaction.atomic
def close(study: Study) -> None:
    _require(study, "closed", State.LIVE, State.PAUSED)
    study.state, study.closed_at = State.CLOSED, timezone.now()
    study.save(update_fields=["state", "closed_at"])


@transaction.atomic
def extend(study: Study, votes: int) -> None:
    """Raise the target of each clip or pair by so many votes."""
    _require(study, "extended", State.LIVE, State.PAUSED)
    if votes < 1:
        raise Refusal("A study is extended by one vote or more. Give a positive number.")
    design = study.design
    changes = {"votes_per_clip": design.votes_per_clip + votes}
    if design.target_interval:
        changes["max_votes_per_clip"] = design.max_votes_per_clip + votes
    if design.comparisons_per_source:
        pairs = study.items.count() / study.stimuli.values("content").distinct().count()
        changes["comparisons_per_source"] = design.comparisons_per_source + round(votes * pairs)
    study.design, study.sampling_finished = design.changed(**changes), False
    study.save(update_fields=["stored_design", "sampling_finished"])
    # Active choice spends the larger budget itself.
    if design.pairs != "active":
        study.items.update(wanted=F("wanted") + votes, need=F("need") + votes)


@transaction.atomic
def withdraw(stimulus: Stimulus, withdrawn: bool = True) -> None:
    """Stop handing a clip out and leave its votes unused, or undo that."""
    stimulus.study.lock()
    if stimulus.study.state == State.DRAFT:
        raise Refusal("This clip is from a launch that has not finished. Launch the study first.")
    stimulus.withdrawn = withdrawn
    stimulus.save(update_fields=["withdrawn"])
    items = Item.objects.filter(Q(stimulus=stimulus) | Q(other=stimulus))
    items.update(active=True)
    items.filter(Q(stimulus__withdrawn=True) | Q(other__withdrawn=True)).update(active=False)


def may_use_collection(study: Study, user: Any) -> bool:
    return visible(Collection.objects.filter(pk=study.collection_id or 0), user).exists()


@transaction.atomic
def change_collection(study: Study, collection: Collection, user: User) -> None:
    _require(study, "given another collection", State.DRAFT)
    if study.collection_id and not may_use_collection(study, user):
        raise Refusal("The study's collection is not shared with you. Ask its owner to change it.")
    study.collection = collection
    study.save(update_fields=["collection"])


def clone(study: Study, owner: User, name: str = "") -> Study:
    """A draft with the same collection, design and golden clips, and no votes."""
    if study.collection_id and not may_use_collection(study, owner):
        raise Refusal("The study's collection is not shared with you. Ask its owner to add you.")
    return Study.objects.create(
        name=_name(name or f"{study.name:.193} (copy)"),
        owner=owner,
        collection=study.collection,
        simulated=study.simulated,
        stored_design=asdict(study.design),
        golden=study.golden,
    )


def export_toml(study: Study) -> str:
    content = {"name": study.name, **asdict(study.design), "golden": study.golden}
    return tomli_w.dumps(content, multiline_strings=True)


def create_from_toml(
    text: str, collection: Collection | None, owner: User, name: str = ""
) -> Study:
    """A draft from a study file. With `preset`, the file needs only what differs from it."""
    values = parse_toml(text)
    own_name, golden = values.pop("name", ""), values.pop("golden", {})
    study = Study(collection=collection, name=_name(name or str(own_name)), owner=owner)
    base = _preset_design(study, str(values.pop("preset"))) if "preset" in values else Design()
    study.design, study.golden = base.changed(**values), _golden_scores(golden)
    study.save()
    return study


@transaction.atomic
def set_golden_clips(study: Study, scores: Mapping[str, float]) -> None:
    """Replace the golden clips. Sessions that have started keep the ones that they were given."""
    _require(study, "given golden clips", State.DRAFT, State.LIVE, State.PAUSED)
    golden = _golden_scores(scores)
    if problems := list(checks.golden_problems(study.design, golden, clip_contents(study))):
        raise Refusal(" ".join(problems))
    study.golden = golden
    study.save(update_fields=["golden"])
    if study.state != State.DRAFT:
        _mark_golden(study)


def clip_contents(study: Study) -> dict[str, str]:
    """The source of each clip, by name, that the study has or would have at launch."""
    if study.state == State.DRAFT:
        return {clip.name: clip.content for clip in as_clips(chosen_renditions(study))}
    return dict(study.stimuli.values_list("name", "content"))


def _golden_scores(scores: Any) -> dict[str, float]:
    if not isinstance(scores, Mapping) or len(scores) > MAX_GOLDEN_CLIPS:
        raise Refusal(f"Give golden clips as up to {MAX_GOLDEN_CLIPS:,} names, each with a score.")
    for name, score in scores.items():
        if not (isinstance(score, int | float) and abs(score) < 1e9):
            raise Refusal(f"The golden score of {name} is not a number. Give one.")
    return {name: float(score) for name, score in scores.items()}


def _mark_golden(study: Study) -> None:
    study.items.filter(expected__isnull=False).update(expected=None)
    golden = study.stimuli.filter(name__in=study.golden)
    known = known_scores(study.design, study.golden, dict(golden.values_list("name", "content")))
    items = Item.objects.filter(stimulus__in=golden)
    for pk, clip, other in items.values_list("pk", "stimulus__name", "other__name"):
        if (expected := known(clip, other)) is not None:
            update(Item, {"id": pk}, expected=expected)


def _name(name: str) -> str:
    if not 0 < len(name := name.strip()) <= 200:
        raise Refusal("A study needs a name of 1 to 200 characters. Give it one.")
    return name


def _require(study: Study, done: str, *states: str) -> None:
    study.lock()
    if study.state not in states:
        raise Refusal(f"A {study.state} study cannot be {done}.")
