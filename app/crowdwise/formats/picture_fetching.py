"""Fetches a picture's URL, from the hosts that the operator allows and from no others."""

import time
from collections.abc import Sequence
from functools import cache

import httpx

from crowdwise.errors import InvalidError
from crowdwise.formats.pictures import check_size

TIMEOUT_SECONDS = 20.0
MAX_REDIRECTS = 5
_USUAL_PORTS = {"http": 80, "https": 443}


def fetch(url: str, hosts: Sequence[str]) -> bytes:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        address = httpx.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            _check_allowed(address, hosts)
            with _client().stream("GET", address, timeout=_left_until(deadline)) as response:
                if response.next_request is None:
                    return _body(response, deadline)
                address = response.next_request.url
    except httpx.TimeoutException as error:
        raise InvalidError(f"the picture took over {TIMEOUT_SECONDS:g} seconds to fetch") from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise InvalidError(f"the picture cannot be fetched: {error}") from error
    raise InvalidError(f"the picture's URL redirects more than {MAX_REDIRECTS} times")


def is_allowed(address: httpx.URL, hosts: Sequence[str]) -> bool:
    """An entry without a port allows 80 for http and 443 for https."""
    if address.scheme not in _USUAL_PORTS:
        return False
    host = f"[{address.host}]" if ":" in address.host else address.host
    names = [f"{host}:{address.port or _USUAL_PORTS[address.scheme]}"]
    if address.port is None:
        names.append(host)
    return any(
        name.endswith(entry[1:]) if entry.startswith("*.") else name == entry
        for entry in hosts
        for name in names
    )


def _check_allowed(address: httpx.URL, hosts: Sequence[str]) -> None:
    if not is_allowed(address, hosts):
        raise InvalidError(f"{address.netloc.decode()} is not in CROWDWISE_PICTURE_HOSTS")


@cache
def _client() -> httpx.Client:
    return httpx.Client(
        # A compressed reply could unpack to far more than the limit in one step.
        headers={"Accept-Encoding": "identity", "User-Agent": "crowdwise"},
        # A proxy named in the environment cannot reach this machine's loopback.
        mounts={"all://127.0.0.1": None, "all://localhost": None},
    )


def _left_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpx.ReadTimeout("the deadline has passed")
    return left


def _body(response: httpx.Response, deadline: float) -> bytes:
    if not response.is_success:
        raise InvalidError(f"the picture's host answered HTTP {response.status_code}")
    content = bytearray()
    for chunk in response.iter_raw():
        content += chunk
        check_size(len(content))
        _left_until(deadline)
    return bytes(content)
