from dataclasses import asdict, dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.refusal import Refusal
from ingest.models import Collection
from portal.api.fields import MEMBERS, OWNERS, VisibleRow, columns, showing
from portal.api.schema import schema_of
from portal.api.views import Rows, change, download, operation
from studies import services
from studies.core.design import MAX_VOTES, Design
from studies.core.presets import PRESETS
from studies.core.workload import Workload
from studies.models import Stimulus, Study


@extend_schema_field(schema_of(Design), component_name="Design")
class DesignField(serializers.DictField):
    def to_representation(self, value: Any) -> dict[str, Any]:
        return asdict(value)


COLLECTION = {"collection": VisibleRow(queryset=Collection.objects.all())}
NEW_NAME = {"name": serializers.CharField(max_length=200, default="")}
NEW_STUDY = {
    **columns(Study, "name simulated"),
    **COLLECTION,
    "preset": serializers.ChoiceField(list(PRESETS), default="quality"),
    "design": DesignField(required=False, help_text="What differs from the preset."),
}
CHANGES = {
    **columns(Study, "name", optional=True),
    "collection": VisibleRow(queryset=Collection.objects.all(), required=False),
    "design": DesignField(required=False, help_text="Only the settings that change."),
}
StudyShown = showing(
    Study,
    "name collection state simulated golden launched_at closed_at",
    design=DesignField(read_only=True),
    rater_link=serializers.CharField(read_only=True),
    **OWNERS,
)


@dataclass(frozen=True)
class Preflight:
    problems: list[str]
    workload: Workload


class Studies(Rows):
    queryset = Study.objects.all()
    serializer_class = StudyShown
    filters = ["collection", "name", "state", "simulated"]
    search_fields = ["name"]

    export_toml = download("export_toml", "application/toml")

    @operation({**NEW_STUDY, **MEMBERS})
    @transaction.atomic
    def create(self, user: User, design: Any = None, members: Any = None, **values: Any) -> Study:
        """Make a draft."""
        study = services.create_study(owner=user, **values)
        services.change_design(study, **design or {})
        change(study, members)
        return study

    @operation(
        {"toml": serializers.CharField(), **COLLECTION, **NEW_NAME}, on_list=True, status=201
    )
    def create_from_toml(self, user: User, toml: str, **values: Any) -> Study:
        return services.create_from_toml(toml, owner=user, **values)

    @operation({**CHANGES, **MEMBERS})
    @transaction.atomic
    def partial_update(self, user: User, study: Study, design: Any = None, **values: Any) -> None:
        """Only a draft takes another design or collection."""
        if "collection" in values:
            services.change_collection(study, values.pop("collection"), user)
        if design:
            services.change_design(study, **design)
        change(study, **values)

    @operation()
    @transaction.atomic
    def destroy(self, user: User, study: Study) -> None:
        """Delete a draft."""
        study.lock()
        if study.state != Study.State.DRAFT:
            raise Refusal("Only a draft can be deleted. Close the study instead.")
        study.delete()

    @operation(gives=Preflight, reads=True)
    def preflight(self, user: User, study: Study) -> Preflight:
        """What stands in the way of a draft's launch, and the work that it asks for."""
        return Preflight(*services.review(study))

    @operation()
    def launch(self, user: User, study: Study) -> None:
        services.launch(study)

    @operation()
    def pause(self, user: User, study: Study) -> None:
        services.pause(study)

    @operation()
    def resume(self, user: User, study: Study) -> None:
        services.resume(study)

    @operation({"votes": serializers.IntegerField(min_value=1, max_value=MAX_VOTES)})
    def extend(self, user: User, study: Study, votes: int) -> None:
        services.extend(study, votes)

    @operation({"clips": serializers.DictField(child=serializers.FloatField())})
    def golden_clips(self, user: User, study: Study, clips: dict[str, float]) -> None:
        """Replace the golden clips, given as {"source/condition": score}."""
        services.set_golden_clips(study, clips)

    @operation(NEW_NAME, status=201)
    def clone(self, user: User, study: Study, name: str) -> Study:
        return services.clone(study, user, name)


class Stimuli(Rows):
    """The clips of launched studies."""

    queryset = Stimulus.objects.all()
    serializer_class = showing(
        Stimulus, "study rendition name content condition is_reference withdrawn"
    )
    filters = ["study", "content", "condition", "withdrawn"]
    search_fields = ["name"]

    @operation()
    def withdraw(self, user: User, stimulus: Stimulus) -> None:
        services.withdraw(stimulus)

    @operation()
    def restore(self, user: User, stimulus: Stimulus) -> None:
        services.withdraw(stimulus, False)
