"""The forms that start a batch. Each shows what the batch would cost."""

import math
from typing import Any, cast

from django import forms
from django.template.loader import render_to_string

from ingest import services as ingest
from ingest.admin.forms import ManyFilesField, ManyFilesInput
from ingest.core.standards import TRANSFERS
from portal.access import visible
from portal.pages import OperationForm
from transcode import services
from transcode.core.ladders import BUILT_IN, Ladder
from transcode.core.outputs import CODECS
from transcode.core.recipes import Recipe
from transcode.models import SavedLadder
from transcode.plans import Inventory

CODEC_CHOICES = [(codec, codec.upper()) for codec in CODECS]
TRANSFER_CHOICES = [("sdr", "SDR (BT.709, tone-mapped)"), ("pq", "PQ"), ("hlg", "HLG")]


class BatchForm(OperationForm):
    def recipes(self) -> list[tuple[str, Recipe]]:
        raise NotImplementedError

    def summary(self) -> str:
        inventory = Inventory(self.subject)
        estimates = [(name, inventory.estimate(recipe)) for name, recipe in self.recipes()]
        rows = [(name, one, _duration(one.cpu_seconds)) for name, one in estimates]
        checking = ingest.is_importing(self.subject)
        return render_to_string("transcode/estimates.html", {"rows": rows, "checking": checking})


class LadderForm(BatchForm):
    ladder = forms.ChoiceField(initial="web", help_text="Add your own under Ladders.")
    metrics = forms.BooleanField(
        label="Measure PSNR, SSIM and VMAF", required=False, help_text="This takes longer."
    )

    def prepare(self) -> None:
        saved = visible(SavedLadder.objects.order_by("name"), self.request.user)
        self.ladders = BUILT_IN | {str(one.pk): one.ladder for one in saved}
        choices = [(value, _title(ladder)) for value, ladder in self.ladders.items()]
        cast(forms.ChoiceField, self.fields["ladder"]).choices = choices

    def clean_ladder(self) -> Any:
        return self.ladders[self.cleaned_data["ladder"]]

    def recipes(self) -> list[tuple[str, Recipe]]:
        return [(_title(ladder), Recipe.of_ladder(ladder)) for ladder in self.ladders.values()]


class StutterForm(BatchForm):
    codec = forms.ChoiceField(choices=CODEC_CHOICES)
    seed = forms.IntegerField(
        initial=0,
        min_value=0,
        max_value=services.MAX_SEED,
        help_text="Another seed freezes other moments, and replaces levels that no study uses.",
    )

    def recipes(self) -> list[tuple[str, Recipe]]:
        return [(f"{name}, seed 0", Recipe("stutter", codec)) for codec, name in CODEC_CHOICES]


class ConversionForm(BatchForm):
    to = forms.ChoiceField(label="Convert to", choices=TRANSFER_CHOICES)
    codec = forms.ChoiceField(choices=CODEC_CHOICES)

    def recipes(self) -> list[tuple[str, Recipe]]:
        return [(f"{to.upper()} in AV1", Recipe("conversion", to=to)) for to in TRANSFERS]


class ImportForm(OperationForm):
    clips = ManyFilesField(required=False, allow_empty_file=True, widget=ManyFilesInput())
    location = forms.CharField(
        label="Or a folder",
        required=False,
        max_length=1000,
        help_text="A folder on the server, or s3://bucket/prefix.",
    )
    table = forms.FileField(
        label="Table (optional)",
        required=False,
        help_text="CSV or xlsx with the columns file, source and condition, and optionally "
        "reference (yes for a source's reference or SDR anchor).",
    )

    def prepare(self) -> None:
        if not self.request.user.is_superuser:
            del self.fields["location"]

    def clean(self) -> None:
        data = self.cleaned_data
        data["clips"] = [upload for upload in data.get("clips", []) if upload is not None]
        if not self.errors and bool(data["clips"]) == bool(data.get("location")):
            either = " or a folder, but not both" if "location" in self.fields else ""
            raise forms.ValidationError(f"Give the clips{either}.")


def _title(ladder: Ladder) -> str:
    return f"{ladder.name} ({ladder.codec.upper()})"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
