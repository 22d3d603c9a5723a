from common.jobs.kinds import job
from common.jobs.queues import Queue
from common.jobs.run import Run


@job("models_eval.train", queue=Queue.MODELS)
def train(run: Run, training_id: int) -> dict[str, float]:
    from models_eval.services.training import carry_out

    return carry_out(run, training_id)


@job("models_eval.score", queue=Queue.MODELS)
def score(run: Run, training_id: int) -> dict[str, int]:
    from models_eval.services.clip_scores import score_waiting_clips

    return score_waiting_clips(run, training_id)


@job("models_eval.evaluate", queue=Queue.MODELS)
def evaluate(run: Run, evaluation_id: int) -> dict[str, float]:
    from models_eval.services.evaluations import carry_out

    return carry_out(run, evaluation_id)
