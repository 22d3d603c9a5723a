"""Golden clips from a pilot study's scores."""

from aggregation.models import Scoring
from aggregation.services.scoring import scores_table
from aggregation.services.votes import study_scale
from common.refusal import Refusal
from studies.models import Study
from studies.services import clip_contents, set_golden_clips
from transcode.models import Rendition


def set_golden_from_pilot(study: Study, pilot: Scoring, count: int = 20) -> dict[str, float]:
    """Replace the golden clips. Sessions are judged by them, so the pilot must be alike."""
    from aggregation.core.golden import choose_golden

    if pilot.study.simulated and not study.simulated:
        raise Refusal(
            "Simulated scores cannot judge real raters. Choose a pilot that people rated."
        )
    same_protocol = pilot.study.design.protocol == study.design.protocol
    same_scale = study_scale(pilot.study) == study_scale(study) or study.design.compares
    if not (same_protocol and same_scale) or pilot.method == "zscore":
        raise Refusal(
            "The pilot's scores are not on this study's scale. Choose a pilot with the same "
            "protocol and scale, and a method other than zscore."
        )
    scores = scores_table(pilot)
    scores = scores[scores["stimulus"].isin(_same_clips(study, pilot.study))]
    golden = choose_golden(scores, count, pairs=study.design.protocol == "pair")
    if study.design.protocol != "pair":
        scale = study.design.scale
        golden = {name: min(max(score, scale.low), scale.high) for name, score in golden.items()}
    set_golden_clips(study, golden)
    return golden


def _same_clips(study: Study, pilot: Study) -> set[str]:
    """Across two collections a name proves nothing, so there the files must be the same."""
    names = set(clip_contents(study))
    if pilot.collection_id in (None, study.collection_id):
        return names
    theirs = pilot.stimuli.values_list("name", "rendition__sha256")
    ours = Rendition.objects.filter(source__collection=study.collection_id)
    sums = set(ours.values_list("sha256", flat=True))
    return names & {name for name, sha256 in theirs if sha256 in sums}
