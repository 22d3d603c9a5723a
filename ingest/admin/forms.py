from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from common.refusal import Refusal
from ingest.core import locations, manifest
from ingest.models import Source
from ingest.services import editing
from ingest.services.importing import on_disk
from portal.pages import OperationForm

MANIFEST_HELP = (
    "CSV or xlsx with the column “file”, and any of title, category, licence, author, consent, "
    "start and seconds (or end)."
)


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [clean_one(upload, initial) for upload in data or [None]]


class ManifestField(forms.FileField):
    widget = forms.FileInput({"accept": ",".join(manifest.SUFFIXES)})

    def clean(self, data: Any, initial: Any = None) -> list[manifest.Entry] | None:
        if not (upload := super().clean(data, initial)):
            return None
        try:
            with on_disk(upload) as path:
                return manifest.read_manifest(path, upload.name)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class UploadForm(OperationForm):
    # An empty file is let through, to be listed as refused without stopping the others.
    clips = ManyFilesField(
        allow_empty_file=True,
        widget=ManyFilesInput({"accept": ",".join(["video/*", *sorted(locations.VIDEO_SUFFIXES)])}),
    )
    manifest = ManifestField(required=False, label="Manifest (optional)", help_text=MANIFEST_HELP)


class ImportForm(OperationForm):
    location = forms.CharField(
        max_length=1000,
        help_text="A folder or a manifest on the server, or s3://bucket/prefix.",
    )
    manifest = ManifestField(
        required=False,
        label="Manifest (optional)",
        help_text=f"Only the files that it lists are imported. {MANIFEST_HELP}",
    )


class ManifestForm(OperationForm):
    manifest = ManifestField(help_text=MANIFEST_HELP)


class DetailsForm(OperationForm):
    category = forms.CharField(required=False, max_length=manifest.TEXT_LENGTHS["category"])
    licence = forms.CharField(
        required=False, max_length=manifest.TEXT_LENGTHS["licence"], help_text="Such as CC-BY-4.0."
    )
    author = forms.CharField(required=False, max_length=manifest.TEXT_LENGTHS["author"])
    consent = forms.TypedChoiceField(
        required=False,
        choices=[("", "Leave as it is"), ("yes", "Given"), ("no", "Not given")],
        coerce=lambda answer: answer == "yes",
        help_text=Source._meta.get_field("consent").help_text,
    )

    def clean(self) -> None:
        if not self.errors and not self.details:
            raise forms.ValidationError("Fill in at least one field.")

    @property
    def details(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in DetailsForm.base_fields}
        return {name: value for name, value in given.items() if value != ""}


class SelectionDetailsForm(DetailsForm):
    """Carries the list's selection on to the next request."""

    def prepare(self) -> None:
        for name in ("action", "select_across", "_selected_action"):
            self.fields[name] = forms.Field(
                widget=forms.MultipleHiddenInput,
                required=False,
                initial=self.request.POST.getlist(name),
            )


class CollectionForm(forms.ModelForm):
    def clean_profile(self) -> str:
        profile = self.cleaned_data["profile"]
        if self.instance.pk and profile != self.instance.profile:
            try:
                editing.check_profile(self.instance, profile)
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal)) from refusal
        return profile


class SourceForm(forms.ModelForm):
    def clean(self) -> None:
        super().clean()
        try:
            editing.retrimmed(Source.objects.filter(pk=self.instance.pk), self.cleaned_data)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
