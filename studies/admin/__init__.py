from studies.admin import stimuli, studies

__all__ = ["stimuli", "studies"]
