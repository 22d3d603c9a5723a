from models_eval.admin import clip_scores, training

__all__ = ["clip_scores", "training"]
