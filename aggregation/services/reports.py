"""What a study's records add to the report on its votes."""

from typing import TYPE_CHECKING

from aggregation.models import ImportedFile
from annotation.imports import original_names
from annotation.models import Override, Role, Session, Vote
from studies.models import Study

if TYPE_CHECKING:
    import pandas as pd

    from aggregation.core.report import Report
    from aggregation.core.scaling import Scaled


def report_on(study: Study, votes: "pd.DataFrame", scaled: "Scaled") -> "Report":
    from aggregation.core.report import Context, build_report

    imported = ImportedFile.objects.filter(study=study).first()
    judged = Session.objects.filter(study=study, use__isnull=False).exclude(channel="import")
    judged = judged.filter(state__in=[Session.State.FINISHED, Session.State.SCREENED_OUT])
    unused = judged.filter(use=False).order_by("pk").values_list("rater__pseudonym", "use_reasons")
    encoded = study.stimuli.filter(rendition__target_kbps__isnull=False)
    rulings = Override.objects.filter(session__in=judged, decision=Override.Decision.USE)
    latest = dict(rulings.order_by("pk").values_list("session", "value"))
    context = Context(
        simulated=study.simulated,
        procedure="The votes were imported from a file." if imported else procedure_of(study),
        kbps=dict(encoded.values_list("name", "rendition__achieved_kbps")),
        rater_names=original_names(study),
        sessions=judged.count(),
        screened_out=[(rater, "; ".join(map(str, reasons))) for rater, reasons in unused],
        overridden=sum(value is not None for value in latest.values()),
        warnings=imported.warnings if imported else (),
    )
    return build_report(votes, scaled, context)


def procedure_of(study: Study) -> str:
    design = study.design
    text = f"The study used {design.title[0].lower()}{design.title[1:]}."
    if not design.slider and design.protocol != "pair":
        text += f" The scale ran from {design.scale.low:g} to {design.scale.high:g}."
    text += f" A session held up to {design.clips_per_session} counted trials, in a web browser."
    if design.gate.hdr:
        text += " Raters first passed a check for an HDR display."
    if design.target_interval:
        text += (
            f" After {design.votes_per_clip} votes each, further votes went to the stimuli whose "
            f"95% interval was wider than {design.target_interval:g}, up to "
            f"{design.max_votes_per_clip} each."
        )
    if design.pairs == "active":
        text += " After a random first round, pairs were chosen by expected information gain."
    tests = Vote.objects.filter(session__study=study, session__use=True, role=Role.TEST)
    if faulty := tests.exclude(fault="").count():
        text += f" Trials with a playback fault ({faulty:,}) were not used."
    if withdrawn := study.stimuli.filter(withdrawn=True).count():
        text += f" Withdrawn stimuli ({withdrawn:,}) were not scored."
    return text
