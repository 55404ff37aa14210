"""Which requests may be sent again, and when."""

import random
import re
import secrets

import httpx2

from crowdwise.outbound import retry_after

_FIRST_WAIT = 1.0
_LONGEST_BACKOFF = 30.0
_LONGEST_WAIT = 300.0
# The request has not left.
NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_CUT_OFF = (httpx2.NetworkError, httpx2.RemoteProtocolError)
_UNAVAILABLE = (502, 503, 504)


def _routes(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns).replace(" P", r" /projects/\d+").replace(" ", " /api/v1"))


# A route that is in neither list is taken to do something again.
_IDEMPOTENT = _routes(
    "GET /.*",
    "POST P/(items|answers|predictions|pictures|withdrawals|predict|payouts)",
    r"POST /tasks/\d+/(answer|skip)",
    r"PATCH P(/items/.+|/annotators/\d+|/join-links/\d+)?",
    r"PUT P/annotators/\d+/eligible-items",
)
_TAKES_A_KEY = _routes(
    "POST /(projects|tokens|invitations|restores)", "POST P/(annotators|join-links|webhooks)"
)


class Retries:
    """Of one request. Each of its tries carries `headers`."""

    def __init__(self, method: str, path: str, most: int) -> None:
        route, self._made = f"{method} {path}", 0
        self._most = 0 if path == "/health" else most
        keyed = _TAKES_A_KEY.fullmatch(route)
        self.headers = {"Idempotency-Key": secrets.token_urlsafe(32)} if keyed else {}
        self._is_safe = bool(keyed or _IDEMPOTENT.fullmatch(route))

    def after_error(self, error: httpx2.RequestError) -> float | None:
        """The seconds to wait, or None to give up. A silent server may still be at work on it."""
        worth_it = isinstance(error, NOT_SENT) or (self._is_safe and isinstance(error, _CUT_OFF))
        return self._wait(0) if worth_it else None

    def after_refusal(self, refusal: httpx2.Response) -> float | None:
        """Only 429 says that nothing was done: a 503 can follow a commit."""
        status = refusal.status_code
        worth_it = status == 429 or (self._is_safe and status in _UNAVAILABLE)
        return self._wait(retry_after(refusal)) if worth_it else None

    def _wait(self, asked: float) -> float | None:
        if self._made >= self._most or asked > _LONGEST_WAIT:
            return None
        backoff = min(_FIRST_WAIT * 2**self._made, _LONGEST_BACKOFF)
        self._made += 1
        # Not the shared generator, which the user's program may have seeded.
        return max(asked, backoff * random.SystemRandom().uniform(0.5, 1))
