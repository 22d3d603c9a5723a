"""A study's usable votes, and the scaling that its protocol calls for."""

import io
from typing import TYPE_CHECKING

from aggregation.models import ImportedFile
from annotation import imports
from annotation.models import Session
from annotation.votes import used_comparisons, used_ratings, used_votes
from common.refusal import Refusal
from studies.models import Study

if TYPE_CHECKING:
    import pandas as pd

    from aggregation.core.scaling import Recipe


def methods_of(study: Study) -> dict[str, str]:
    from aggregation.core.scaling import methods_for

    return methods_for(study.design.protocol)


def recipe_for(study: Study, method: str | None = None) -> "Recipe":
    from aggregation.core.scaling import Recipe

    design = study.design
    references = study.stimuli.filter(is_reference=True, withdrawn=False).order_by("name")
    hidden = references.values_list("name", flat=True) if design.hidden_reference else ()
    anchor = design.anchor or None
    if design.protocol == "ccr":
        anchor = references.values_list("condition", flat=True).first()
    return Recipe(design.protocol, method or "", study_scale(study), list(hidden) or None, anchor)


def study_scale(study: Study) -> tuple[float, float] | None:
    if imported := ImportedFile.objects.filter(study=study).first():
        return tuple(imported.scale) if imported.scale else None
    return study.design.scale.low, study.design.scale.high


def usable_votes(study: Study) -> "pd.DataFrame":
    """The long table that the study's scaling takes. It may be empty."""
    if not study.design.compares:
        votes = used_ratings(study)
        return votes if (votes["condition"] != "").any() else votes.drop(columns="condition")
    votes = used_comparisons(study)
    return votes.drop(columns="winner") if "score" in votes else votes


def votes_of(study: Study) -> "pd.DataFrame":
    if (votes := usable_votes(study)).empty:
        raise _no_votes(study)
    return votes


def check_has_votes(study: Study) -> None:
    if not used_votes(study).exists():
        raise _no_votes(study)


def _no_votes(study: Study) -> Refusal:
    if (
        study.sessions.filter(state=Session.State.FINISHED, use=False)
        .exclude(channel=imports.CHANNEL)
        .exists()
    ):
        return Refusal(
            f"“{study}” has no usable votes, because screening set its sessions aside. "
            "Read why on each session's page, and use Override there if you disagree."
        )
    return Refusal(f"“{study}” has no usable votes yet. Try again when it has some.")


def sureal_json(study: Study) -> str:
    from aggregation.core.files import write_sureal

    recipe, text = recipe_for(study), io.StringIO()
    name = study.name + " (simulated raters)" * study.simulated
    write_sureal(votes_of(study), text, name, recipe.scale, recipe.reference or ())
    return text.getvalue()
