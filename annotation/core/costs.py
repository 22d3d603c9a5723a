"""What recruiting costs. Every amount is a whole number of cents."""

from dataclasses import dataclass
from decimal import Decimal

BASIS_POINTS = 10_000


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def fee(cents: int, basis_points: int) -> int:
    """Rounded up, so that a provider's own rounding cannot pass the budget."""
    return divide_up(cents * basis_points, BASIS_POINTS)


def units(cents: int) -> str:
    """150 as "1.50"."""
    return str(Decimal(cents).scaleb(-2))


def money(cents: int, currency: str) -> str:
    return f"{Decimal(cents).scaleb(-2):,} {currency}"


@dataclass(frozen=True, kw_only=True)
class Terms:
    reward: int
    minutes: int
    screen_out: int = 0
    fee_basis_points: int = 0
    screened_out_percent: int = 0  # Of those who arrive.
    unused_percent: int = 0  # Of those who finish: paid, but the votes are not used.
    rejected_percent: int = 0  # Of those who finish: not paid.

    @property
    def hourly(self) -> int:
        return self.reward * 60 // self.minutes

    def with_fee(self, cents: int) -> int:
        return cents + fee(cents, self.fee_basis_points)

    def screen_outs_beside(self, finishers: int) -> int:
        return divide_up(finishers * self.screened_out_percent, 100 - self.screened_out_percent)

    def cost(self, places: int, screen_outs: int = 0) -> int:
        return places * self.with_fee(self.reward) + screen_outs * self.with_fee(self.screen_out)


@dataclass(frozen=True)
class Estimate:
    used: int
    unused: int
    rejected: int
    screened_out: int
    rewards: int
    screen_out_pay: int
    fees: int

    @property
    def total(self) -> int:
        return self.rewards + self.screen_out_pay + self.fees


def estimate(terms: Terms, sessions: int) -> Estimate:
    """The cost of so many usable sessions."""
    finishers = divide_up(sessions * 100, 100 - terms.unused_percent - terms.rejected_percent)
    rejected = min(finishers * terms.rejected_percent // 100, finishers - sessions)
    paid, screened_out = finishers - rejected, terms.screen_outs_beside(finishers)
    rewards, screen_out_pay = paid * terms.reward, screened_out * terms.screen_out
    fees = terms.cost(paid, screened_out) - rewards - screen_out_pay
    return Estimate(
        sessions, paid - sessions, rejected, screened_out, rewards, screen_out_pay, fees
    )
