"""Keep an adaptive study's plan filled with the votes or pairs that would teach the most."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import F

from aggregation.models import SamplingRound
from aggregation.services.votes import recipe_for, usable_votes
from common.jobs.run import Run
from studies import plan
from studies.models import Study
from studies.plan.targets import active_items

# A round starts before the plan runs dry, so that raters who arrive meanwhile find work.
LOW_SESSIONS = 2


def studies_due() -> Iterator[Study]:
    for study in Study.objects.filter(state=Study.State.LIVE, sampling_finished=False):
        if study.design.adaptive and is_due(study):
            yield study


def is_due(study: Study) -> bool:
    progress, last = plan.progress(study), study.sampling_rounds.first()
    low = max(LOW_SESSIONS * study.design.clips_per_session, active_items(study).count() // 10)
    changed = last is None or last.situation != _situation(study)
    return changed and (progress.done > 0 or not progress.wanted) and progress.open <= low


def _situation(study: Study) -> str:
    progress, design = plan.progress(study), study.design
    targets = design.votes_per_clip, design.max_votes_per_clip, design.comparisons_per_source
    return str((progress.wanted, progress.done, *targets))


def sample(run: Run, study: Study) -> int:
    """Add one round to the plan and return its size. With nothing to add or await, finish."""
    if study.state != Study.State.LIVE or not is_due(study):
        return 0
    before, situation = plan.progress(study), _situation(study)
    pairs = _next_pairs(study) if study.design.pairs == "active" else []
    votes = {} if study.design.pairs == "active" else _next_votes(study)
    added = len(pairs) + sum(votes.values())
    with run.writing():
        study.lock()
        if study.state != Study.State.LIVE or plan.progress(study).wanted != before.wanted:
            return 0
        unchanged = _situation(study) == situation
        if pairs:
            plan.add_pairs(study, pairs)
        elif votes:
            plan.add_votes(study, votes)
        elif unchanged and before.done == before.wanted:
            plan.finish_sampling(study)
        SamplingRound.objects.create(
            study=study,
            votes=before.done,
            added=added,
            # Votes that came in during this round call for another.
            situation=_situation(study) if unchanged and not study.sampling_finished else "",
        )
    return added


def _next_votes(study: Study) -> dict[str, int]:
    from aggregation.core.mos import next_votes
    from aggregation.core.scaling import scale_votes

    design = study.design
    # A clip that still awaits votes is judged once they are in.
    items = active_items(study).filter(done__gte=F("wanted"), done__lt=design.max_votes_per_clip)
    settled = dict(items.values_list("stimulus__name", "done"))
    if not settled or (votes := usable_votes(study)).empty:
        return {}
    stimuli = scale_votes(votes, recipe_for(study)).stimuli
    stimuli = stimuli[stimuli["stimulus"].isin(settled)]
    # The plan's own count is what the cap is on. It also bounds the number of rounds.
    stimuli = stimuli.assign(n=stimuli["stimulus"].map(settled))
    more = next_votes(
        stimuli, design.target_interval, design.votes_per_clip, design.max_votes_per_clip
    )
    return dict(zip(more["stimulus"], more["votes"].tolist(), strict=True))


def _next_pairs(study: Study) -> list[tuple[str, str, str]]:
    import pandas as pd

    from aggregation.core.jod import next_pairs

    offer = list(study.stimuli.filter(withdrawn=False).values_list("content", "condition"))
    conditions = Counter(content for content, _ in offer)
    asked, awaited = defaultdict[str, int](int), defaultdict[str, int](int)
    for content, wanted, done in active_items(study).values_list(
        "stimulus__content", "wanted", "done"
    ):
        asked[content] += max(wanted, done)
        awaited[content] += max(wanted - done, 0)
    # Small batches learn fastest, but together they must fill a session.
    least = math.ceil(study.design.clips_per_session / max(len(conditions), 1))
    sizes = {}
    for content, count in conditions.items():
        batch = max(count - 1, least)
        left = study.design.comparisons_for(count) - asked[content]
        if count > 1 and left > 0 and awaited[content] <= batch // 2:
            sizes[content] = min(batch, left)
    if not sizes:
        return []
    offered = pd.DataFrame(
        [row for row in offer if row[0] in sizes], columns=["content", "condition"]
    )
    best = next_pairs(usable_votes(study), offered, max(sizes.values()), study.seed)
    best = best[best.groupby("content").cumcount() < best["content"].map(sizes)]
    return list(best[["content", "condition_a", "condition_b"]].itertuples(index=False, name=None))
