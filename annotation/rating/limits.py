"""Rate limits, counted in each web process so that they cost no query."""

import time
from collections import Counter

# A lab shares one address, so only arrivals are counted by address, and generously.
ARRIVALS_A_MINUTE = 600
SESSION_REQUESTS_A_MINUTE = 1200


class Limit:
    def __init__(self, a_minute: int) -> None:
        self.a_minute = a_minute
        self._since = time.monotonic()
        self._counts: Counter[str] = Counter()

    def exceeded(self, key: str) -> bool:
        if time.monotonic() - self._since >= 60:
            self._since, self._counts = time.monotonic(), Counter()
        self._counts[key] += 1
        return self._counts[key] > self.a_minute


arrivals = Limit(ARRIVALS_A_MINUTE)
session_requests = Limit(SESSION_REQUESTS_A_MINUTE)
