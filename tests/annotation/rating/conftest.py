import pytest

from annotation.rating import limits


@pytest.fixture(autouse=True)
def fresh_limits(monkeypatch):
    monkeypatch.setattr(limits, "arrivals", limits.Limit(limits.ARRIVALS_A_MINUTE))
    monkeypatch.setattr(limits, "session_requests", limits.Limit(limits.SESSION_REQUESTS_A_MINUTE))
