from models_eval.tasks import training

__all__ = ["training"]
