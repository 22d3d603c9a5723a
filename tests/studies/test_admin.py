import tomllib
from dataclasses import fields

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from portal.pages import admin_url
from studies import plan, services
from studies.admin.design_form import GROUPS, SECTIONS
from studies.core.design import Design
from studies.core.presets import PRESETS
from studies.models import Study
from tests.support.studies import draft_study, live_study, make_collection

pytestmark = pytest.mark.django_db


@pytest.fixture
def client(client, researcher):
    client.force_login(researcher)
    return client


def design_as_shown(client, study):
    form = client.get(admin_url(study, "edit_design")).context["form"]
    return {field.name: field.value() for field in form if field.value() is not False}


def test_from_a_collection_to_a_link(client, researcher):
    collection = make_collection(researcher)
    page = client.get(admin_url(collection, "create_study"), follow=True)
    assert page.context["adminform"].form["collection"].value() == str(collection.pk)
    given = {"name": "<b>Pilot</b>", "collection": collection.pk, "preset": "fluency"}
    page = client.post(reverse("admin:studies_study_add"), given, follow=True)
    study = Study.objects.get()
    assert (study.owner, study.design.votes_per_clip) == (researcher, 20)
    assert "Ready to launch" in page.text and "<b>Pilot" not in page.text

    page = client.post(admin_url(study, "launch"), follow=True)
    assert study.rater_link in page.text and "0 of 320" in page.text
    assert "0%" in client.get(reverse("admin:studies_study_changelist")).text


def test_a_failed_launch_names_the_problem(client, researcher):
    study = draft_study(researcher, "grading")
    assert "anchor condition “sdr”" in client.post(admin_url(study, "launch")).text
    assert Study.objects.get().state == "draft"


def test_the_design_form_has_every_setting():
    settings = {one.name for kind in (Design, *GROUPS.values()) for one in fields(kind)}
    assert sorted(name for names in SECTIONS.values() for name in names.split()) == sorted(
        settings - GROUPS.keys()
    )


def test_conditions_are_offered_in_the_order_of_their_numbers(client, researcher):
    ladder = ["360p_200k", "1080p_500k", "1080p_3000k", "reference"]
    page = client.get(admin_url(draft_study(researcher, conditions=ladder), "edit_design"))
    assert [name for name, _ in page.context["form"].fields["conditions"].choices] == ladder


@pytest.mark.parametrize("preset", PRESETS)
def test_saving_the_design_form_untouched_changes_nothing(client, researcher, preset):
    study = draft_study(researcher, preset)
    assert client.post(admin_url(study, "edit_design"), design_as_shown(client, study)).url
    assert Study.objects.get().design == study.design


def test_the_design_form_switches_protocol_and_reads_typed_questions(client, researcher):
    study = draft_study(researcher)
    changes = {"protocol": "pair", "ties": True, "min_mbps": 8, "quiz": "Why?\r\n\r\n-No\r\n * Yes"}
    client.post(admin_url(study, "edit_design"), design_as_shown(client, study) | changes)
    design = Study.objects.get().design
    assert (design.slider, design.ties, design.gate.min_mbps) == (False, True, 8)
    assert [(q.text, q.options, q.answer) for q in design.quiz] == [("Why?", ("No", "Yes"), "Yes")]


@pytest.mark.parametrize(
    "field, value",
    [
        ("labels", "Bad\nGood"),
        ("quiz", "Why?\n- a\n- b"),
        ("questionnaire", "Age?\n- 1"),
        ("consent", ""),
    ],
)
def test_the_design_form_marks_the_field_at_fault(client, researcher, field, value):
    study = draft_study(researcher)
    given = design_as_shown(client, study) | {field: value}
    assert list(client.post(admin_url(study, "edit_design"), given).context["form"].errors) == [
        field
    ]


def test_a_live_study_can_be_paused_extended_and_renamed_but_not_redesigned(client, researcher):
    study = live_study(researcher)
    client.post(admin_url(study, "pause"))
    client.post(admin_url(study, "extend"), {"votes": 5})
    client.post(admin_url(study), {"name": "Renamed"})
    study.refresh_from_db()
    assert (study.name, study.state, plan.progress(study).wanted) == ("Renamed", "paused", 640)
    assert study.collection
    assert "not available" in client.get(admin_url(study, "edit_design"), follow=True).text
    assert client.post(admin_url(study, "delete"), {"post": "yes"}).status_code == 403


def test_golden_clips_are_typed_in_any_usual_way(client, researcher):
    study = live_study(researcher)
    typed = "source00/reference, 90\n\nsource01/360p_200k\t12,5\nsource02/720p_500k;40"
    client.post(admin_url(study, "golden_clips"), {"clips": typed})
    assert sorted(study.items.exclude(expected=None).values_list("expected", flat=True)) == [
        12.5,
        40,
        90,
    ]
    assert (
        "does not end in a score"
        in client.post(admin_url(study, "golden_clips"), {"clips": "x"}).text
    )


def test_saving_the_golden_clips_untouched_keeps_a_score_near_zero(client, researcher):
    study = draft_study(researcher, "ccr")
    services.set_golden_clips(study, {"source00/reference": 1e-17})
    shown = client.get(admin_url(study, "golden_clips")).context["form"]["clips"].value()
    assert client.post(admin_url(study, "golden_clips"), {"clips": shown}).status_code == 302
    assert Study.objects.get().golden == {"source00/reference": 0}


def test_an_exported_study_can_be_uploaded(client, researcher):
    study = draft_study(researcher, "ccr", question="Qualité ?")
    services.set_golden_clips(study, {"source00/360p_200k": -3})
    exported = client.get(admin_url(study, "export_toml")).content
    assert tomllib.loads(exported.decode())["protocol"] == "ccr"
    given = {"file": SimpleUploadedFile("a.toml", exported), "collection": study.collection_id}
    client.post(reverse("admin:studies_study_create_from_toml"), given)
    copy = Study.objects.latest("pk")
    assert copy != study and (copy.design, copy.golden) == (study.design, study.golden)


def test_a_stranger_reaches_nothing(client, researcher, stranger):
    study = live_study(researcher)
    stimulus = study.stimuli.first()
    assert stimulus.name in client.get(f"/admin/studies/stimulus/?study={study.pk}").text
    client.force_login(stranger)
    for view in ("link", "design", "launch", "pause", "extend", "clone", "export_toml", "progress"):
        assert client.post(admin_url(study, view)).status_code == 404
    assert client.post(admin_url(stimulus, "withdraw")).status_code == 404
    assert stimulus.name not in client.get(f"/admin/studies/stimulus/?study={study.pk}").text
    given = {"name": "Mine", "collection": study.collection_id, "preset": "acr"}
    client.post(reverse("admin:studies_study_add"), given)
    assert Study.objects.count() == 1


def test_a_member_who_cannot_see_the_collection_does_not_clear_it(client, researcher, stranger):
    study = draft_study(researcher)
    study.members.add(stranger)
    client.force_login(stranger)
    client.post(admin_url(study), {"name": "Renamed", "members": [stranger.pk]})
    assert Study.objects.values_list("name", "collection").get() == ("Renamed", study.collection_id)


def test_a_draft_can_be_deleted_even_after_a_preview(client, researcher):
    study = draft_study(researcher)
    assert client.post(admin_url(study, "preview")).url.startswith("/s/")
    assert "A study" in client.get(admin_url(study, "delete")).text
    client.post(admin_url(study, "delete"), {"post": "yes"})
    assert not Study.objects.exists()
