"""A client of the REST API, and a researcher who has one of everything."""

from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from aggregation.models import Score, Scoring
from annotation import raters, screening
from annotation.channels import ledger
from annotation.channels import services as channels
from annotation.models import ClipReport, LedgerEntry, Rater, Submission, Worker
from common import storage
from models_eval.models import ClipScore, Evaluation, ReportedResult, TrainingRun
from models_eval.services import boards
from portal import tokens
from studies import services as studies
from tests.support.boards import predictions_for
from tests.support.crowd_model import Person, rate_session, true_quality
from tests.support.releases import make_release
from tests.support.renditions import make_collection
from transcode.models import Rendition, SavedLadder


class Api:
    """`Api(user).post("studies/1/extend", votes=2)`. Without a user it is anonymous."""

    def __init__(self, user=None):
        self.token = user and tokens.issue(user, "A test")[1]
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"} if user else {})

    def get(self, path, /, status=200, **query):
        return self._read(self.client.get(f"/api/{path}/", query), status)

    def rows(self, path, /, **query):
        return self.get(path, **query)["results"]

    def post(self, path, /, status=200, **body):
        return self._read(self.client.post(f"/api/{path}/", body, "application/json"), status)

    def upload(self, path, /, status=202, **form):
        return self._read(self.client.post(f"/api/{path}/", form), status)

    def patch(self, path, /, status=200, **body):
        return self._read(self.client.patch(f"/api/{path}/", body, "application/json"), status)

    def delete(self, path, /, status=204):
        return self._read(self.client.delete(f"/api/{path}/"), status)

    @staticmethod
    def _read(response, status):
        body = response.getvalue()
        assert response.status_code == status, body
        is_json = response.get("Content-Type") == "application/json" and not response.streaming
        return response.json() if is_json else body


def one_of_everything(owner, word):
    """{model: row}. Each row that has a name has `word` in it, so that a leak can be seen."""
    collection = make_collection(owner, sources=2, name=word)
    with storage.scratch_folder() as folder:
        (folder / "file").write_text(word)
        file = storage.store(folder / "file", f"tests/{word}")
        for source in collection.sources.all():
            source.name, source.file, source.thumbnail = f"{word}{source.pk}", file, file
            source.save()
        Rendition.objects.filter(source__collection=collection).update(file=file)
        release = make_release(owner, word)
        run = TrainingRun.objects.create(
            owner=owner, release=release, model="flunet", preset="tiny", finished_at=timezone.now()
        )
        storage.store(folder / "file", run.archive)

    study = studies.create_study(collection, word, owner)
    studies.launch(study)
    rater = Rater.objects.create(pseudonym=word)
    session = rate_session(study, Person(study.design, true_quality(study)), rater=rater)
    screening.override(session, "use", True, word, owner)
    raters.block(rater, owner, word)
    channel = channels.create_channel(
        study, "links", title=word, reward_cents=100, budget_cents=10_000, invitations_only=True
    )
    channels.launch(channel, owner, channels.confirmation(channel))
    worker = Worker.objects.create(market=word, external_id=word, rater=rater)
    submission = Submission.objects.create(
        channel=channel, key=word, worker=worker, session=session, status="submitted"
    )
    stimulus = study.stimuli.first()
    scoring = Scoring.objects.create(
        study=study, method="mos", unit="MOS", votes=1, raters=1, stimuli=1, report=word
    )
    entry = boards.post_predictions(release, word, predictions_for(release), owner)
    rows = [
        *(owner, collection, source, source.renditions.first(), study, stimulus, rater, session),
        *(session.votes.first(), session.overrides.get(), rater.blocks.get(), channel, submission),
        *(scoring, release, release.clips.first(), entry, entry.board, run),
        SavedLadder.objects.create(owner=owner, name=word, rungs="360p 200k"),
        ClipReport.objects.create(trial=session.trials.first(), reason="other", comment=word),
        ledger.write(channel, LedgerEntry.Kind.BONUS, word, 5, submission=submission),
        Score.objects.create(scoring=scoring, stimulus=stimulus, score=50, n=1),
        ReportedResult.objects.create(board=entry.board, name=word, citation=word),
        Evaluation.objects.create(run=run, release=release),
        ClipScore.objects.create(run=run, name=word),
        boards.queue_baselines(release, owner),
        tokens.issue(owner, word)[0],
    ]
    return {type(row): row for row in rows}


def visitor():
    """Someone with an account who is not a researcher."""
    return User.objects.create_user("cy", password="cy's password")


def stored_data():
    """Every row of the product's own tables, and every account."""
    models = [m for m in apps.get_models(True) if m._meta.app_label not in ("sessions", "axes")]
    return {model: list(model._base_manager.order_by("pk").values_list()) for model in models}
