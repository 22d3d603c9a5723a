from models_eval.tasks import boards, training

__all__ = ["boards", "training"]
