from models_eval.admin import boards, clip_scores, evaluations, training

__all__ = ["boards", "clip_scores", "evaluations", "training"]
