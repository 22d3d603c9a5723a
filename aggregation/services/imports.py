"""Import a file of votes as a closed study."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from aggregation.models import ImportedFile
from aggregation.services.rows import insert_table
from aggregation.services.scoring import queue_scoring
from annotation import imports
from common import storage
from common.jobs.run import Run
from common.refusal import Refusal
from common.tables.columns import quoted
from studies.models import Stimulus, Study
from studies.services import create_study

if TYPE_CHECKING:
    import pandas as pd

    from aggregation.core.files import Layout, VoteFile

VOTES_PER_TRANSACTION = 4000
TABLES = ("stimuli", "votes")


def import_study(
    path: Path,
    name: str,
    owner: User,
    layout: "Layout | None" = None,
    *,
    file_name: str = "",
    reference: str = "",
    simulated: bool = False,
) -> Study:
    """Check the file now, then store its stimuli and votes, and score them, in jobs.

    `reference` is the hidden reference's condition for ratings, and the anchor for comparisons.
    """
    from aggregation.core.files import Layout, read_votes
    from aggregation.core.importing import stimuli_of, votes_by_name
    from aggregation.tasks.imports import store_votes

    layout, file_name = layout or Layout(), file_name or path.name
    name = name or Path(file_name).stem[:200]
    found = read_votes(path, layout, name=file_name)
    clips = stimuli_of(found)
    _check_lengths(clips)
    references = _references(found, clips, reference)
    with storage.scratch_folder() as folder:
        clips.assign(is_reference=clips["name"].isin(references)).to_parquet(folder / "stimuli")
        votes_by_name(found).to_parquet(folder / "votes")
        design = _design(found, layout.scale, reference, bool(references))
        with transaction.atomic():
            study = create_study(None, name, owner, found.protocol, simulated, **design)
            study.state, study.sampling_finished = Study.State.CLOSED, True
            study.launched_at = study.closed_at = timezone.now()
            study.save()
            ImportedFile.objects.create(
                study=study, name=file_name[:255], scale=layout.scale, warnings=found.warnings
            )
            for table in TABLES:
                storage.store(folder / table, _stored_name(study, table))
            store_votes.enqueue(
                label=f"Import {file_name}",
                owner=owner,
                subject=study,
                key=f"study:{study.pk}:import",
                study_id=study.pk,
            )
    return study


def _check_lengths(clips: "pd.DataFrame") -> None:
    for column in clips.columns:
        field: Any = Stimulus._meta.get_field(column)
        limit = field.max_length
        if (wrong := (clips[column].str.len() > limit) | clips[column].str.contains("\0")).any():
            raise Refusal(
                f"The {column} {quoted(clips[column][wrong].iloc[0])} is not text of up to "
                f"{limit} characters. Shorten it."
            )


def _references(found: "VoteFile", clips: "pd.DataFrame", reference: str) -> set[str]:
    if found.paired:
        chosen = clips[clips["condition"] == reference]
        if reference and chosen.empty:
            raise Refusal(f"No clip has the condition {quoted(reference)}. Check its spelling.")
    else:
        chosen = clips[clips["name"].isin(found.hidden_references(reference) or [])]
        if reference and "content" not in found.votes:
            raise Refusal("DMOS needs each clip's content, to find its reference. Add that column.")
    if (several := chosen["content"].duplicated()).any():
        content = quoted(chosen["content"][several].iloc[0])
        raise Refusal(f"The content {content} has several references. Name only one.")
    return set(chosen["name"])


def _design(
    found: "VoteFile", scale: tuple[float, float] | None, reference: str, has_references: bool
) -> dict[str, Any]:
    design: dict[str, Any] = {"gate": {"hdr": False, "headroom": False}}
    if found.protocol == "pair":
        return design | {"anchor": reference, "ties": bool((found.votes["winner"] == "tie").any())}
    if found.protocol == "acr":
        five_points = scale in (None, (1, 5)) and found.votes["score"].isin(range(1, 6)).all()
        return design | {"slider": not five_points, "hidden_reference": has_references}
    return design


def _stored_name(study: Study, table: str) -> str:
    return f"imports/{study.pk}-{table}.parquet"


def _stored_table(study: Study, table: str) -> "pd.DataFrame":
    import pandas as pd

    with storage.local_copy(_stored_name(study, table)) as path:
        return pd.read_parquet(path)


def store_imported_votes(run: Run, study: Study) -> int:
    """Short transactions keep live raters moving. A new attempt goes on where the last stopped."""
    if not imports.is_finished(study):
        _store_votes(run, study)
    for table in TABLES:
        default_storage.delete(_stored_name(study, table))
    return imports.stored_votes(study)


def _store_votes(run: Run, study: Study) -> None:
    import pandas as pd

    clips, votes = (_stored_table(study, table) for table in TABLES)
    insert_table(run.writing, Stimulus, clips[study.stimuli.count() :], study_id=study.pk)
    with run.writing():
        sessions = imports.add_raters(study, sorted(votes["rater"].unique()))
    stimuli = dict(study.stimuli.values_list("name", "pk"))
    ids = pd.DataFrame(
        {
            "session": votes["rater"].map(sessions),
            "stimulus": votes["stimulus"].map(stimuli),
            "other": votes["other"].map(stimuli) if "other" in votes else None,
            "score": votes["score"],
        }
    )
    for start in range(imports.stored_votes(study), len(ids), VOTES_PER_TRANSACTION):
        batch = ids.iloc[start : start + VOTES_PER_TRANSACTION]
        rows = list(zip(*(batch[column].tolist() for column in batch), strict=True))
        run.progress(start / len(ids), "Storing the votes")
        with run.writing():
            imports.add_votes(rows)
    with run.writing():
        imports.finish(study)
        queue_scoring(study, user=run.job.owner)
