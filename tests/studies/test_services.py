import threading
from collections import Counter

import pytest
from django.db import connection

from common.refusal import Refusal
from ingest.models import Source
from studies import plan, services
from studies.models import Slot, Study
from tests.support.studies import draft_study, live_study, make_collection
from transcode.models import Rendition

pytestmark = pytest.mark.django_db


def test_preflight_names_every_problem_at_once(researcher):
    study = draft_study(researcher, "dcr", side_by_side=True, sources=5)
    clips = Rendition.objects.filter
    clips(source__name="source00").delete()
    clips(source__name="source01", is_reference=True).delete()
    clips(source__name="source02", condition="720p_500k").update(duration=9)
    clips(source__name="source03", condition="720p_500k").update(is_reference=True)
    Source.objects.filter(name="source04").update(state="checking")
    problems, _ = services.review(study)
    assert len(problems) == 5
    for n, problem in zip((0, 1, 3, 2, 4), problems, strict=True):
        assert f"source0{n}" in problem
    with pytest.raises(Refusal, match="No reference clip for source01"):
        services.launch(study)
    assert not study.stimuli.exists()


def test_incomplete_sources_are_left_out_only_when_asked(researcher):
    study = draft_study(researcher, "dcr", skip_incomplete_sources=True)
    Rendition.objects.filter(source__name="source01", is_reference=True).delete()
    services.launch(study)
    assert Counter(study.stimuli.values_list("content", flat=True)) == dict.fromkeys(
        ["source00", "source02", "source03"], 4
    )


def test_a_preset_takes_its_own_kind_of_clip(researcher):
    collection = make_collection(researcher)
    Rendition.objects.filter(condition="720p_500k").update(kind="stutter")
    counts = [
        live_study(researcher, p, collection=collection).stimuli.count()
        for p in ("quality", "fluency")
    ]
    assert counts == [12, 4]
    from_file = services.create_from_toml('preset = "fluency"', collection, researcher, "A file")
    assert services.workload(from_file).clips == 4


def test_chosen_conditions_bring_their_reference(researcher):
    study = draft_study(researcher, "dcr")
    services.change_design(study, conditions=["360p_200k"])
    services.launch(study)
    assert set(study.stimuli.values_list("condition", flat=True)) == {"360p_200k", "reference"}


def test_the_hdr_gate_is_on_unless_every_clip_is_sdr(researcher):
    assert live_study(researcher).design.gate.hdr
    sdr = live_study(researcher, collection=make_collection(researcher, transfer="sdr"))
    assert not Study.objects.get(pk=sdr.pk).design.gate.hdr


def test_launch_freezes_the_design_even_for_a_stale_copy(researcher):
    study = draft_study(researcher)
    stale = Study.objects.get(pk=study.pk)
    services.launch(study)
    with pytest.raises(Refusal, match="clone it"):
        services.change_design(stale, votes_per_clip=1)
    with pytest.raises(Refusal, match="live study cannot be launched"):
        services.launch(stale)


def test_work_is_handed_out_only_while_live(researcher):
    study = live_study(researcher)
    services.pause(study)
    with pytest.raises(plan.NoWork, match="not open"):
        plan.reserve(study, 1, 1)
    services.resume(study)
    assert plan.reserve(study, 1, 1)
    services.close(study)
    with pytest.raises(plan.NoWork) as refusal:
        plan.reserve(study, 2, 2)
    assert refusal.value.reason == "finished"


@pytest.mark.parametrize("design", [{"votes_per_clip": 2}, {"comparisons_per_source": 8}])
def test_the_estimate_and_the_extended_design_agree_with_the_plan(researcher, design):
    study = live_study(researcher, "pair", **design)
    assert plan.progress(study).wanted == services.workload(study).votes
    before = plan.progress(study).wanted
    services.extend(study, 3)
    assert plan.progress(study).wanted == before + 3 * 24 == services.workload(study).votes


def test_a_clone_is_a_draft_with_its_own_link(researcher, stranger):
    study = live_study(researcher, "fluency")
    with pytest.raises(Refusal, match="not shared with you"):
        services.clone(study, stranger)
    study.collection.members.add(stranger)
    copy = services.clone(study, stranger)
    assert (copy.design, copy.state, copy.owner) == (study.design, "draft", stranger)
    assert copy.public_id != study.public_id and not copy.stimuli.exists()


def test_a_file_can_start_from_a_preset(researcher):
    text = 'name = "Short"\npreset = "fluency"\nvotes_per_clip = 4\n[screening]\nmax_replays = 0'
    study = services.create_from_toml(text, make_collection(researcher), researcher)
    assert (
        study.design
        == draft_study(researcher, "fluency", votes_per_clip=4, screening={"max_replays": 0}).design
    )


@pytest.mark.parametrize(
    "scores, message",
    [({"nothing": 3}, "no clip nothing"), ({"source00/reference": 101}, "off the scale")],
)
def test_bad_golden_clips_are_refused(researcher, scores, message):
    with pytest.raises(Refusal, match=message):
        services.set_golden_clips(draft_study(researcher), scores)


def test_in_a_golden_pair_the_higher_score_is_expected_to_win(researcher):
    study = draft_study(researcher, "pair")
    golden = {"source00/360p_200k": 1, "source00/720p_2000k": 4.5, "source00/reference": 5}
    services.set_golden_clips(study, golden)
    services.launch(study)
    known = study.items.exclude(expected=None)
    assert set(known.values_list("stimulus__condition", "other__condition", "expected")) == {
        ("360p_200k", "720p_2000k", -1),
        ("360p_200k", "reference", -1),
    }


@pytest.mark.django_db(transaction=True)
def test_raters_who_arrive_together_never_share_a_slot(researcher):
    study = live_study(researcher, sources=8, votes_per_clip=1, clips_per_session=8)
    start, refusals = threading.Barrier(8), []

    def arrive(holder):
        own = Study.objects.get(pk=study.pk)
        start.wait()
        try:
            plan.reserve(own, holder, holder)
        except plan.NoWork as refusal:
            refusals.append(refusal.reason)
        finally:
            connection.close()

    threads = [threading.Thread(target=arrive, args=[n]) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert refusals == ["held"] * 4
    assert sorted(Slot.objects.values_list("item", flat=True)) == sorted(
        study.items.values_list("pk", flat=True)
    )
