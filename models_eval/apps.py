from django.apps import AppConfig


class ModelsConfig(AppConfig):
    name = "models_eval"
    verbose_name = "Models"
