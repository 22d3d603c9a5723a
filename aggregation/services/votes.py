"""A study's usable votes, and the scaling that its protocol calls for."""

import io
from typing import TYPE_CHECKING

from annotation.votes import used_comparisons, used_ratings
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

    design, references = study.design, []
    if design.protocol == "acr" and design.hidden_reference:
        rows = study.stimuli.filter(is_reference=True, withdrawn=False).order_by("name")
        references = list(rows.values_list("name", flat=True))
    return Recipe(
        design.protocol,
        method or "",
        scale=study_scale(study),
        reference=references or None,
        anchor=design.anchor or None,
    )


def study_scale(study: Study) -> tuple[float, float] | None:
    return study.design.scale.low, study.design.scale.high


def votes_of(study: Study) -> "pd.DataFrame":
    paired = study.design.protocol in ("pair", "ccr")
    votes = used_comparisons(study) if paired else used_ratings(study)
    if votes.empty:
        raise Refusal(f"“{study}” has no usable votes yet. Wait for a rater to finish a session.")
    return votes


def sureal_json(study: Study) -> str:
    from aggregation.core.files import write_sureal

    recipe, text = recipe_for(study), io.StringIO()
    name = study.name + " (simulated raters)" * study.simulated
    write_sureal(votes_of(study), text, name, recipe.scale, recipe.reference or ())
    return text.getvalue()
