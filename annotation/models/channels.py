import secrets
from datetime import timedelta

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, transaction
from django.utils import timezone

from annotation.core import costs
from annotation.models.raters import Rater
from annotation.models.sessions import Session
from studies.models import Study

MAX_PAYMENT_CENTS = 100_000
MAX_BUDGET_CENTS = 100_000_000


def new_token() -> str:
    return secrets.token_hex(16)


class Channel(models.Model):
    """One way in which a study finds and pays raters. Launch fixes its terms."""

    OWNED_THROUGH = "study"

    class Provider(models.TextChoices):
        PROLIFIC = "prolific", "Prolific"
        LINKS = "links", "Link"
        MTURK = "mturk", "MTurk"

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="channels")
    provider = models.CharField(max_length=10, choices=Provider)
    public_id = models.CharField(max_length=32, unique=True, default=new_token, editable=False)
    state = models.CharField(max_length=6, choices=State, default=State.DRAFT)

    title = models.CharField(max_length=128, help_text="Raters see this.")
    description = models.TextField(max_length=2000)
    minutes = models.PositiveIntegerField(
        "minutes for a session", validators=[MinValueValidator(1), MaxValueValidator(240)]
    )
    currency = models.CharField(
        max_length=3,
        default="USD",
        validators=[RegexValidator(r"^[A-Z]{3}\Z", "Give three capital letters, such as EUR.")],
    )
    reward_cents = models.PositiveIntegerField(
        "reward", default=0, validators=[MaxValueValidator(MAX_PAYMENT_CENTS)]
    )
    screen_out_cents = models.PositiveIntegerField("screen-out pay", default=0)
    budget_cents = models.PositiveIntegerField(
        "budget", default=0, validators=[MaxValueValidator(MAX_BUDGET_CENTS)]
    )
    screened_out_percent = models.PositiveSmallIntegerField(
        "expected screen-outs, % of arrivals", default=50, validators=[MaxValueValidator(95)]
    )
    unused_percent = models.PositiveSmallIntegerField(
        "expected paid but unused, % of finishers", default=10, validators=[MaxValueValidator(60)]
    )
    rejected_percent = models.PositiveSmallIntegerField(
        "expected rejections, % of finishers", default=2, validators=[MaxValueValidator(30)]
    )

    only_passed = models.BooleanField(
        "only those who have passed the HDR check before", default=False
    )
    min_approval_percent = models.PositiveSmallIntegerField(
        "least approval rate, %", default=95, validators=[MaxValueValidator(100)]
    )
    min_approved = models.PositiveIntegerField("least HITs approved", default=100)
    countries = models.CharField(
        max_length=150, blank=True, help_text="Two-letter codes, such as US, GB. Empty for all."
    )
    fixed_screen_out = models.BooleanField(
        "use Prolific's own screen-out payment",
        default=False,
        help_text="Only some workspaces have it. Without it, they return and get a bonus.",
    )
    invitations_only = models.BooleanField("personal invitations only", default=False)
    id_parameter = models.SlugField(
        "id parameter",
        max_length=40,
        blank=True,
        help_text="If a panel adds its member's id to the link, that parameter's name.",
    )
    redirect_template = models.CharField(
        max_length=500,
        blank=True,
        help_text="Where the last page leads. It may hold {code}, {id} and {status}.",
    )

    account = models.CharField(max_length=300, blank=True, help_text="Where it was priced.")
    fee_basis_points = models.PositiveIntegerField(default=0)
    balance_cents = models.BigIntegerField(null=True, blank=True)
    remote = models.JSONField(default=dict, blank=True, help_text="The provider's ids and codes.")
    notice = models.TextField(blank=True, help_text="What held up the last sync.")
    synced_at = models.DateTimeField(null=True, blank=True)
    launched_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.PROTECT, related_name="+"
    )
    launched_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.get_provider_display()} channel {self.pk}"

    @property
    def terms(self) -> costs.Terms:
        return costs.Terms(
            reward=self.reward_cents,
            minutes=self.minutes,
            screen_out=self.screen_out_cents,
            fee_basis_points=self.fee_basis_points,
            screened_out_percent=self.screened_out_percent,
            unused_percent=self.unused_percent,
            rejected_percent=self.rejected_percent,
        )

    @property
    def time_allowed(self) -> timedelta:
        """Generous: a slow connection or a search for the HDR switch must not cost the reward."""
        return timedelta(minutes=3 * self.minutes + 30)

    @property
    def link(self) -> str:
        return f"{settings.SITE_URL}/join/{self.public_id}/"

    @property
    def on_hold(self) -> bool:
        """The database was restored, and nobody has checked this channel's payments since."""
        return self.remote.get("on_hold", False)

    def money(self, cents: int) -> str:
        return costs.money(cents, self.currency)

    def lock(self) -> None:
        """Wait for this channel's other writers, then read what they left. Use in a transaction.

        Whatever commits money, or changes a submission or a ledger entry, takes this lock first.
        """
        self.refresh_from_db(from_queryset=Channel.objects.select_for_update(no_key=True))

    def remember(self, **ids: object) -> None:
        with transaction.atomic():
            self.lock()
            self.remote |= ids
            self.save(update_fields=["remote"])


class Listing(models.Model):
    """A HIT, or a study on Prolific. Its counts grow when the ledger has the provider's word."""

    OWNED_THROUGH = "channel__study"

    channel = models.ForeignKey(Channel, on_delete=models.PROTECT, related_name="listings")
    remote_id = models.CharField(max_length=64, blank=True, db_index=True)
    places = models.PositiveIntegerField(default=0)
    screen_outs = models.PositiveIntegerField(default=0)
    withdrawn = models.BooleanField(default=False, help_text="Paused or expired from here.")
    listed_until = models.DateTimeField(null=True, blank=True)
    polled_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Listing {self.pk}"


class Worker(models.Model):
    """Who a rater is to a market, a panel or a lab. No other table holds that."""

    market = models.CharField(max_length=30)
    external_id = models.CharField(max_length=200)
    rater = models.OneToOneField(Rater, on_delete=models.PROTECT, related_name="worker")
    token = models.CharField(max_length=32, unique=True, default=new_token, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["market", "external_id"], name="worker_id")]

    def __str__(self) -> str:
        return f"Worker {self.pk}"


class Submission(models.Model):
    """One worker's claim to one reward: an assignment, a submission, or a visit by link."""

    OWNED_THROUGH = "channel__study"

    class Status(models.TextChoices):
        WORKING = "working"
        SUBMITTED = "submitted"
        APPROVED = "approved"
        REJECTED = "rejected"
        RETURNED = "returned"
        TIMED_OUT = "timed_out", "Timed out"
        SCREENED_OUT = "screened_out", "Screened out"

    class Concern(models.TextChoices):
        FAILED_CHECKS = "failed_checks", "Finished, but failed the checks for pay"
        NO_WORK = "no_work", "Submitted without a finished session"
        UNPAYABLE = "unpayable", "Finished here, but returned or expired at the provider"
        OVER_BUDGET = "over_budget", "Earned pay that the budget does not cover"
        CANCELLED = "cancelled", "Its payment was cancelled"

    channel = models.ForeignKey(Channel, on_delete=models.PROTECT, related_name="submissions")
    listing = models.ForeignKey(
        Listing, null=True, blank=True, on_delete=models.PROTECT, related_name="submissions"
    )
    # MTurk gives a returned assignment's id to the next worker, so the id alone is no key.
    key = models.CharField(max_length=64, help_text="A digest of its id and the worker's.")
    remote_id = models.CharField("provider's id", max_length=64, blank=True, db_index=True)
    worker = models.ForeignKey(
        Worker, null=True, blank=True, on_delete=models.PROTECT, related_name="submissions"
    )
    session = models.OneToOneField(
        Session, null=True, blank=True, on_delete=models.PROTECT, related_name="submission"
    )
    status = models.CharField(max_length=12, choices=Status, default=Status.WORKING)
    concern = models.CharField(max_length=13, choices=Concern, blank=True)
    reviewed = models.BooleanField(default=False, help_text="A person has seen to the concern.")
    qualified = models.BooleanField(default=False, help_text="The provider knows that they passed.")
    entered_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="submission_key")]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    @property
    def worker_external_id(self) -> str:
        return self.worker.external_id if self.worker else ""
