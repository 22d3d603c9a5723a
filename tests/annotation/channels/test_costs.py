import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.admin.channel_forms import CentsField
from annotation.core import costs

pytestmark = pytest.mark.channels


def test_a_worked_estimate():
    terms = costs.Terms(
        reward=200,
        minutes=10,
        screen_out=20,
        fee_basis_points=2000,
        screened_out_percent=60,
        unused_percent=10,
        rejected_percent=2,
    )
    estimate = costs.estimate(terms, 88)
    assert estimate == costs.Estimate(88, 10, 2, 150, 19_600, 3_000, 4_520)
    assert (costs.money(estimate.total, "USD"), terms.hourly) == ("271.20 USD", 1200)


@given(st.integers(0, 10**8))
def test_no_cent_is_lost_between_text_and_number(cents):
    assert CentsField().clean(costs.units(cents)) == cents


@given(st.integers(0, 10**5), st.integers(0, 9000))
def test_a_fee_is_never_under_and_less_than_a_cent_over(cents, rate):
    assert 0 <= costs.fee(cents, rate) * 10_000 - cents * rate < 10_000
