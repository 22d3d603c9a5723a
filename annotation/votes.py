"""The votes that count, as tables, and an account of those that do not."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.db.models import Count, F, Q, QuerySet

from annotation.core.gate.advice import REASONS
from annotation.core.screening import label_of
from annotation.models import Role, Session, Vote
from studies.models import Study

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Stage = Session.Stage


def used_votes(study: Study) -> QuerySet[Vote]:
    votes = Vote.objects.filter(session__study=study, session__use=True, role=Role.TEST, fault="")
    if withdrawn := list(study.stimuli.filter(withdrawn=True).values_list("pk", flat=True)):
        votes = votes.exclude(stimulus__in=withdrawn).exclude(other__in=withdrawn)
    return votes


def as_array(votes: QuerySet[Vote], **ids: Any) -> "np.ndarray[Any, Any]":
    """The votes in the order stored, as records of `score` and the given whole-number fields."""
    import numpy as np

    rows = votes.values_list("pk", "score", *ids.values()).iterator(chunk_size=20_000)
    layout = [("pk", "i8"), ("score", "f8"), *((name, "i8") for name in ids)]
    records = np.fromiter(rows, dtype=layout)
    return records[np.argsort(records["pk"], kind="stable")]


def used_ratings(study: Study) -> "pd.DataFrame":
    """rater, stimulus, content, condition (all categorical) and score, in the order cast.

    In DCR and CCR the score is of the stimulus against its source's reference.
    """
    import pandas as pd

    rows = as_array(used_votes(study), session=F("session_id"), stimulus=F("stimulus_id"))
    clips = _look_up(study.stimuli.all(), rows["stimulus"], "name", "content", "condition")
    columns = ("rater", "stimulus", "content", "condition", "score")
    return pd.DataFrame(
        dict(zip(columns, (_raters(study, rows), *clips, rows["score"]), strict=True))
    )


def used_comparisons(study: Study) -> "pd.DataFrame":
    """rater, content, condition_a, condition_b and winner ("tie" for a tie), in the order cast.

    A CCR study also has `score`: the grades by which a was better than b.
    """
    import pandas as pd

    pairs = used_votes(study).filter(other__isnull=False).exclude(other=F("stimulus"))
    rows = as_array(pairs, session=F("session_id"), stimulus=F("stimulus_id"), other=F("other_id"))
    content, one = _look_up(study.stimuli.all(), rows["stimulus"], "content", "condition")
    [other] = _look_up(study.stimuli.all(), rows["other"], "condition")
    table = pd.DataFrame(
        {
            "rater": _raters(study, rows),
            "content": content,
            "condition_a": one,
            "condition_b": other,
        }
    ).astype(str)
    better = table["condition_a"].where(rows["score"] > 0, table["condition_b"])
    table["winner"] = better.where(rows["score"] != 0, "tie")
    return table.assign(score=rows["score"]) if study.design.protocol == "ccr" else table


def _raters(study: Study, rows: "np.ndarray[Any, Any]") -> "pd.Categorical[str]":
    return _look_up(study.sessions.all(), rows["session"], "rater__pseudonym")[0]


def _look_up(
    rows: QuerySet[Any], ids: "np.ndarray[Any, Any]", *fields: str
) -> list["pd.Categorical[str]"]:
    import pandas as pd

    table = pd.DataFrame(list(rows.values_list("pk", *fields)), columns=["pk", *fields])
    table = table[table["pk"].isin(ids)]
    places = pd.Index(table["pk"]).get_indexer(pd.Index(ids))
    return [pd.Categorical(table[field].astype(str)).take(places) for field in fields]


@dataclass(frozen=True)
class Summary:
    """Counts of sessions, unless the name says otherwise. A session can have several reasons."""

    funnel: dict[str, int]
    gate_failures: dict[str, int]
    exclusions: dict[str, int]
    active: int
    abandoned: int
    finished: int
    paid: int
    used: int
    overridden: int
    raters: int
    used_raters: int

    @property
    def excluded(self) -> int:
        return self.finished - self.used


def summary(study: Study) -> Summary:
    """The way from arrival to use, and why sessions left it. It reads no votes."""
    sessions, finished = study.sessions.all(), Q(state=Session.State.FINISHED)
    conditions = {
        "Arrived": Q(),
        "Consented": finished | Q(stage__gt=Stage.CONSENT),
        "Passed the quiz": finished | Q(stage__gt=Stage.INSTRUCTIONS),
        "Passed the device checks": finished | Q(stage__gt=Stage.GATE),
        "Finished training": finished | Q(stage__gt=Stage.TRAINING),
        "Finished": finished,
        "Used": Q(use=True),
    }
    counts = sessions.aggregate(
        **{f"step{at}": Count("pk", filter=met) for at, met in enumerate(conditions.values())},
        active=Count("pk", filter=Q(state=Session.State.ACTIVE)),
        abandoned=Count("pk", filter=Q(state=Session.State.ABANDONED)),
        paid=Count("pk", filter=Q(pay=True)),
        raters=Count("rater", distinct=True, filter=finished),
        used_raters=Count("rater", distinct=True, filter=Q(use=True)),
    )
    funnel = {step: counts.pop(f"step{at}") for at, step in enumerate(conditions)}
    failures = sessions.filter(stage=Stage.GATE, device_check__reason__gt="")
    by_reason = failures.values_list("device_check__reason").annotate(n=Count("pk")).order_by("-n")
    excluded = sessions.filter(finished, use=False).values_list("use_reasons", flat=True)
    return Summary(
        funnel=funnel,
        gate_failures={REASONS.get(code, code): count for code, count in by_reason},
        exclusions=dict(
            Counter(label_of(r) for reasons in excluded for r in reasons).most_common()
        ),
        finished=funnel["Finished"],
        used=funnel["Used"],
        overridden=sessions.filter(overrides__isnull=False).distinct().count(),
        **counts,
    )
