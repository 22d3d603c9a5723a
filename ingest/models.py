from django.db import models

from portal.access import Owned


class Collection(Owned):
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name


class Source(models.Model):
    OWNED_THROUGH = "collection"

    class State(models.TextChoices):
        CHECKING = "checking"
        ACCEPTED = "accepted"
        REFUSED = "refused"

    collection = models.ForeignKey(Collection, on_delete=models.CASCADE, related_name="sources")
    name = models.CharField(max_length=200, help_text="Unique in the collection.")
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    file = models.CharField(max_length=300, blank=True)
    thumbnail = models.CharField(max_length=300, blank=True)
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    facts = models.JSONField(default=dict, blank=True)
    descriptors = models.JSONField(default=dict, blank=True)
    near_duplicates = models.ManyToManyField("self", blank=True)

    title = models.CharField(max_length=300, blank=True)
    category = models.CharField(max_length=100, blank=True)
    licence = models.CharField(max_length=200, blank=True)
    author = models.CharField(max_length=300, blank=True)
    consent = models.BooleanField(default=False)
    trim_start = models.FloatField(default=0)
    trim_seconds = models.FloatField(default=10)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "name"], name="source_name")]

    def __str__(self) -> str:
        return self.name
