"""What a provider must do. The ledger and the sync know providers only through this."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import ClassVar, ParamSpec, TypeVar

from annotation.models import Channel, LedgerEntry, Listing, Submission
from common.refusal import Refusal

Kind = LedgerEntry.Kind
Status = Submission.Status
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

THROTTLE_WAITS = (0.5, 1, 2)


class ProviderError(Refusal):
    """Its message holds no credential and no worker's id, so it can be stored and shown."""


class Unavailable(ProviderError):
    """The call was certainly not carried out, and may work later."""


class Throttled(Unavailable):
    pass


class Declined(ProviderError):
    """The provider answered, and said no."""


class Unanswered(ProviderError):
    """The call may or may not have been carried out."""


def patiently(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Repeat a throttled call: that failure says that nothing was done, and it soon passes."""

    @wraps(call)
    def repeat(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for seconds in THROTTLE_WAITS:
            try:
                return call(*args, **kwargs)
            except Throttled:
                time.sleep(seconds)
        return call(*args, **kwargs)

    return repeat


@dataclass(frozen=True)
class Quote:
    currency: str
    fee_basis_points: int = 0
    balance_cents: int | None = None


@dataclass(frozen=True)
class Report:
    """A submission as the provider has it."""

    remote_id: str
    worker_id: str
    status: Status
    listing: Listing | None = None


class Provider:
    # Its calls spend the installation's money, so only an administrator may set its budget.
    is_market: ClassVar[bool] = True
    # The fields of `Channel` that only this provider reads.
    options: ClassVar[tuple[str, ...]] = ()
    # What a person may ask for, beside a reward, a rejection and a bonus.
    extra_kinds: ClassVar[tuple[Kind, ...]] = ()
    # The statuses in which the reward can be paid.
    payable: ClassVar[tuple[Status, ...]]
    # How someone who was screened out is paid, once their submission has this status.
    screen_out_routes: ClassVar[Mapping[Status, Kind]]
    rejection_frees_place: ClassVar[bool] = True
    least_rejection_message: ClassVar[int] = 1
    auto_approval: ClassVar[timedelta | None] = None

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.problems: list[str] = []

    def attempt(self, step: Callable[..., object], *arguments: object) -> bool:
        """Take a step whose failure is noted, and holds up no other. `Unavailable` stops all."""
        try:
            step(*arguments)
        except (Declined, Unanswered) as error:
            self.problems.append(str(error))
            return False
        return True

    @property
    def market(self) -> str:
        """Within one market, an id names one person."""
        return self.channel.provider

    def account(self) -> str:
        """The service that the environment points at now. It makes no call."""
        return ""

    def check_terms(self) -> None:
        """Raise `Refusal` for terms that this provider cannot offer. It makes no call."""

    def check_launch(self) -> None:
        """Raise `Refusal` if the priced channel must not be launched. It makes no call."""

    def quote(self) -> Quote:
        return Quote(self.channel.currency)

    def reports(self) -> Iterable[Report]:
        raise NotImplementedError

    def plan_places(self, missing: int) -> None:
        """Write to the ledger the intent to list so many more places, as the budget allows."""

    def offer(self) -> None:
        """Show the listed places to workers."""

    def withdraw(self, for_good: bool) -> None:
        """Let no further worker take a place."""

    def tend(self) -> None:
        """Work that moves no money and can be repeated, such as granting qualifications."""

    def prepare(self, entry: LedgerEntry) -> None:
        """The steps before `send` that move no money. What it puts in `details` is stored."""

    def send(self, entry: LedgerEntry) -> bool:
        """Make exactly one call that could take effect. False means accepted, and not yet done."""
        raise NotImplementedError

    def happened(self, entry: LedgerEntry) -> bool | None:
        """Ask whether the entry was carried out. False must mean that sending it again is safe."""
        raise NotImplementedError
