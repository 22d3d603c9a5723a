"""Test a finished run on a release, and post the result to that release's board."""

from aggregation.services.releases import local_folder
from common.jobs.run import Run
from common.refusal import Refusal
from common.tables import Column, read_table
from models_eval.core.evaluation.matching import listed
from models_eval.core.training.data import Dataset, read_release
from models_eval.core.training.folder import PREDICTIONS
from models_eval.core.training.scoring import Scorer
from models_eval.models import Evaluation, TrainingRun
from models_eval.services import boards
from models_eval.services.training import folder_of

LONGEST_DESCRIPTION = 500


def carry_out(run: Run, evaluation_id: int) -> dict[str, float]:
    evaluation = Evaluation.objects.get(pk=evaluation_id)
    training, release = evaluation.run, evaluation.release
    with local_folder(release) as path:
        data = read_release(path)
        if not data.test:
            raise Refusal(f"“{release}” has no test clip. Use a release with a test split.")
        if release == training.release:
            predictions = _stored_predictions(training)
        else:
            folder_of(training).check_unseen(data)
            predictions = _new_predictions(run, training, data)
    if unscored := [name for name, score in predictions.items() if score is None]:
        raise Refusal(f"The model gave no score for {listed(unscored)}. A board needs them all.")
    names = ", ".join(one.name for one in training.releases)
    description = f"{folder_of(training).labels} Trained on {names}, with seed {training.seed}."
    run.progress(1, "Posting to the board")
    evaluation.entry = boards.post_predictions(
        release,
        str(training),
        predictions,
        training.owner,
        description=description[:LONGEST_DESCRIPTION],
    )
    with run.writing():
        evaluation.save(update_fields=["entry"])
    return {"srcc": evaluation.entry.srcc}


def _stored_predictions(training: TrainingRun) -> dict[str, float | None]:
    columns = [Column("video"), Column("prediction", kind="number", blanks=True)]
    table = read_table(folder_of(training).path / PREDICTIONS, columns)
    scores = table["prediction"].astype(object).where(table["prediction"].notna(), None)
    return dict(zip(table["video"], scores, strict=True))


def _new_predictions(run: Run, training: TrainingRun, data: Dataset) -> dict[str, float | None]:
    scorer, examples, predictions = Scorer(folder_of(training)), data.test, {}
    anchors = scorer.anchors_in(data)
    for number, example in enumerate(examples):
        run.progress(number / len(examples), example.name)
        predictions[example.name] = scorer(example.clip, anchors.get(example.clip))["score"]
    return predictions
