"""Fetches a picture's URL, from the hosts and buckets that the operator allows, and no others."""

import time
from collections.abc import Sequence

import httpx2

from crowdwise import buckets
from crowdwise.errors import InvalidError
from crowdwise.formats.pictures.decoding import check_size
from crowdwise.outbound import client, is_allowed, left_until

TIMEOUT_SECONDS = 20.0
MAX_REDIRECTS = 5


def fetch(url: str, hosts: Sequence[str]) -> bytes:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        if buckets.holds(url):
            with buckets.opened(url) as response:
                return _body(response, deadline)
        address = httpx2.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            _check_allowed(address, hosts)
            with client().stream("GET", address, timeout=left_until(deadline)) as response:
                if response.next_request is None:
                    return _body(response, deadline)
                address = response.next_request.url
    except httpx2.TimeoutException as error:
        raise InvalidError(f"the picture took over {TIMEOUT_SECONDS:g} seconds to fetch") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise InvalidError(f"the picture cannot be fetched: {error}") from error
    raise InvalidError(f"the picture's URL redirects more than {MAX_REDIRECTS} times")


def _check_allowed(address: httpx2.URL, hosts: Sequence[str]) -> None:
    if not is_allowed(address, hosts):
        raise InvalidError(f"{address.netloc.decode()} is not in CROWDWISE_PICTURE_HOSTS")


def _body(response: httpx2.Response, deadline: float) -> bytes:
    if not response.is_success:
        raise InvalidError(f"the picture's host answered HTTP {response.status_code}")
    content = bytearray()
    for chunk in response.iter_raw():
        content += chunk
        check_size(len(content))
        left_until(deadline)
    return bytes(content)
