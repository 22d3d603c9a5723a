"""Store votes that were cast elsewhere: one finished session for each rater, and no trials."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.utils import timezone

from annotation.models import Rater, Role, Session, Vote
from studies.models import Study

CHANNEL = "import"
NAME_KEY = "Name in the imported file"


def add_raters(study: Study, names: Sequence[str]) -> dict[str, int]:
    """Each name's session, made at the first call. Its votes are unused until `finish`.

    A name may be a worker id, so the rater gets a pseudonym and only the session keeps the name.
    """
    sessions = Session.objects.filter(study=study, channel=CHANNEL)
    if not sessions.exists():
        raters = Rater.objects.bulk_create((Rater() for _ in names), batch_size=2000)
        rows = (
            Session(
                study=study,
                rater=rater,
                channel=CHANNEL,
                state=Session.State.FINISHED,
                stage=Session.Stage.DONE,
                ended_at=timezone.now(),
                pay=False,
                use=False,
                answers={NAME_KEY: name},
            )
            for rater, name in zip(raters, names, strict=True)
        )
        Session.objects.bulk_create(rows, batch_size=2000)
    return {answers[NAME_KEY]: pk for pk, answers in sessions.values_list("pk", "answers")}


def add_votes(rows: Iterable[tuple[int, int, int | None, float]]) -> None:
    """Store rows of session, stimulus, other stimulus and score."""
    # bulk_create takes several times as long, and raters of live studies wait on this transaction.
    varying = ["session_id", "stimulus_id", "other_id", "score"]
    usual = Vote(role=Role.TEST)
    fixed = {
        field.column: field.get_db_prep_save(value, connection)
        for field in Vote._meta.concrete_fields
        if field.attname not in varying and (value := getattr(usual, field.attname)) is not None
    }
    columns = [connection.ops.quote_name(str(column)) for column in (*varying, *fixed)]
    places = ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {Vote._meta.db_table} ({', '.join(columns)}) VALUES ({places})",
            [(*row, *fixed.values()) for row in rows],
        )


def stored_votes(study: Study) -> int:
    return Vote.objects.filter(session__study=study).count()


def finish(study: Study) -> None:
    Session.objects.filter(study=study, channel=CHANNEL).update(use=True)


def is_finished(study: Study) -> bool:
    return Session.objects.filter(study=study, channel=CHANNEL, use=True).exists()


def original_names(study: Study) -> dict[str, str]:
    """The name that each pseudonym had in the file. For the study's own researchers only."""
    sessions = Session.objects.filter(study=study, channel=CHANNEL)
    rows = sessions.values_list("rater__pseudonym", "answers")
    return {pseudonym: answers.get(NAME_KEY, pseudonym) for pseudonym, answers in rows}
