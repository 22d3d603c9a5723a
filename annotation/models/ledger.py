from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models.channels import Channel, Listing, Submission, new_token


class LedgerEntry(models.Model):
    """One thing asked of a provider, written down before it is asked. Rows are never deleted."""

    OWNED_THROUGH = "channel__study"

    class Kind(models.TextChoices):
        PLACES = "places", "List places"
        RELEASE = "release", "Release unused places"
        APPROVE = "approve", "Reward"
        SCREEN_OUT = "screen_out", "Screen-out pay"
        BONUS = "bonus"
        REJECT = "reject", "Rejection"
        ASK_RETURN = "ask_return", "Request to return"
        BLOCK = "block"
        UNBLOCK = "unblock"

    class State(models.TextChoices):
        INTENDED = "intended"  # Known not to have happened.
        SENT = "sent"  # It may have happened.
        HELD = "held"  # It may have happened, and only a person can tell.
        DECLINED = "declined"
        DONE = "done"
        CANCELLED = "cancelled"

    REWARDS = (Kind.APPROVE, Kind.SCREEN_OUT)
    UNSETTLED = (State.INTENDED, State.SENT, State.HELD, State.DECLINED)
    FOR_A_PERSON = Q(state__in=[State.HELD, State.DECLINED]) | (~Q(mismatch="") & Q(noted=False))

    channel = models.ForeignKey(Channel, on_delete=models.PROTECT, related_name="entries")
    submission = models.ForeignKey(
        Submission, null=True, blank=True, on_delete=models.PROTECT, related_name="entries"
    )
    listing = models.ForeignKey(
        Listing, null=True, blank=True, on_delete=models.PROTECT, related_name="entries"
    )
    token = models.CharField(max_length=32, unique=True, default=new_token, editable=False)
    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=9, choices=State, default=State.INTENDED)

    amount_cents = models.PositiveIntegerField(default=0, help_text="What the rater gets.")
    fee_cents = models.PositiveIntegerField(default=0)
    reserved_cents = models.IntegerField(default=0, help_text="What it takes from the budget.")
    places = models.PositiveIntegerField(default=0)
    screen_outs = models.PositiveIntegerField(default=0)
    message = models.TextField("message to the rater", blank=True)
    details = models.JSONField(default=dict, blank=True)
    payment_list = models.PositiveIntegerField(null=True, blank=True)

    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.PROTECT, related_name="+"
    )
    attempts = models.PositiveIntegerField(default=0)
    history = models.JSONField(default=list, blank=True)
    mismatch = models.CharField(max_length=300, blank=True)
    noted = models.BooleanField(default=False, help_text="A person has seen the mismatch.")
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "ledger"
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "kind"],
                condition=Q(kind__in=["approve", "screen_out", "reject"]) & ~Q(state="cancelled"),
                name="one_verdict_of_a_kind",
            ),
            models.CheckConstraint(
                condition=~Q(kind="reject") | Q(decided_by__isnull=False) | Q(state="done"),
                name="a_person_decides_a_rejection",
            ),
        ]

    def __str__(self) -> str:
        return f"Entry {self.pk}"

    @property
    def claim(self) -> Submission:
        """The submission of an entry that is about one."""
        assert self.submission
        return self.submission
