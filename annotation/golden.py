"""Take a study's golden clips from the votes of a pilot."""

from collections import defaultdict

from django.db.models import Avg, Count, F

from annotation.votes import used_votes
from common.refusal import Refusal
from studies import services
from studies.models import Study

LEAST_VOTES = 5
# A pair is golden if the better clip wins four times in five.
CLEAR_PREFERENCE = 0.6


def set_golden_from_pilot(study: Study, pilot: Study, count: int = 12) -> None:
    """Choose clips that the pilot's raters agreed on. Clips match by source and condition."""
    ours, theirs = study.design, pilot.design
    if (ours.protocol, ours.slider) != (theirs.protocol, theirs.slider):
        raise Refusal("The pilot used another protocol or scale. Choose one that matches.")
    rows = (
        used_votes(pilot)
        .values_list("stimulus__name", "other__name")
        .annotate(n=Count("pk"), mean=Avg("score"), square=Avg(F("score") * F("score")))
        .filter(n__gte=LEAST_VOTES)
        .order_by("mean", "stimulus__name", "other__name")
    )
    content_of = services.clip_contents(study)
    shared = [row for row in rows if row[0] in content_of]
    scores: dict[str, float] = {}
    if ours.protocol == "pair":
        for name, other, _, mean, _ in sorted(shared, key=lambda row: -abs(row[3])):
            taken = content_of[name] in map(content_of.get, scores)
            if abs(mean) >= CLEAR_PREFERENCE and other in content_of and not taken:
                scores |= {name: float(mean > 0), other: float(mean < 0)}
            if len(scores) >= count:
                break
    else:
        # The least disputed clip in each part of the range, so that no one answer fits them all.
        parts = defaultdict(list)
        for place, (name, _, _, mean, square) in enumerate(shared):
            parts[place * count // len(shared)].append((square - mean**2, name, round(mean, 2)))
        scores = {name: mean for _, name, mean in map(min, parts.values())}
    if not scores:
        raise Refusal(
            f"The pilot has no clear result, from {LEAST_VOTES} votes or more, on this study's "
            "clips. Extend the pilot, or choose another."
        )
    services.set_golden_clips(study, scores)
