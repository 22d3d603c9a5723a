from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from ingest.core import limits
from ingest.core.facts import ClipFacts
from portal.access import Owned


class Collection(Owned):
    class Profile(models.TextChoices):
        HDR = "hdr", "HDR only: PQ or HLG, BT.2020, 10 bits or more"
        ANY = "any", "HDR and SDR"

    name = models.CharField(max_length=200)
    profile = models.CharField(
        "accepts",
        max_length=10,
        choices=Profile,
        default=Profile.HDR,
        help_text="Fluency studies often use SDR clips.",
    )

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
    problem = models.TextField(blank=True, help_text="Why it was refused.")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the checks asked for.")
    file_name = models.TextField(blank=True, help_text="As the user knows the file.")
    origin = models.TextField(blank=True, help_text="The server path or S3 address, as a URL.")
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
    consent = models.BooleanField(
        default=False, help_text="The author and the people shown agree to publication."
    )
    trim_start = models.FloatField(
        default=0, validators=[MinValueValidator(0)], help_text="Seconds from the first frame."
    )
    trim_seconds = models.FloatField(
        default=limits.DEFAULT_TRIM_SECONDS,
        validators=[MinValueValidator(0.01), MaxValueValidator(limits.MAX_TRIM_SECONDS)],
        help_text="The most that is kept.",
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "name"], name="source_name")]
        indexes = [models.Index(fields=["collection", "state"])]

    def __str__(self) -> str:
        return self.name

    @property
    def clip_facts(self) -> ClipFacts:
        return ClipFacts.from_json(self.facts)


class Fingerprint(models.Model):
    """Kept apart from the source's row, which most pages read."""

    source = models.OneToOneField(Source, on_delete=models.CASCADE)
    signatures = models.BinaryField()
    compared = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Fingerprint of {self.source}"
