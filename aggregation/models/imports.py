from django.db import models

from studies.models import Study


class ImportedFile(models.Model):
    """The file that an imported study came from. Its scale need not be one of a protocol's."""

    OWNED_THROUGH = "study"

    study = models.OneToOneField(Study, on_delete=models.CASCADE, related_name="imported_file")
    name = models.CharField(max_length=255)
    scale = models.JSONField(null=True, blank=True, help_text="Low and high, if they were stated.")
    warnings = models.JSONField(default=list, blank=True)

    def __str__(self) -> str:
        return self.name
