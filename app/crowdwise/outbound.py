"""Requests that the server itself makes, and the hosts that it may make them to."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

import httpx2

from crowdwise.errors import InvalidError
from crowdwise.settings import Settings

# A proxy named in the environment cannot reach this machine's loopback.
PAST_PROXIES = {"all://127.0.0.1": None, "all://localhost": None, "all://[::1]": None}
_USUAL_PORTS = {"http": 80, "https": 443}
_LONGEST_REPLY = 1024 * 1024
_LONGEST_RETRY_SECONDS = 86_400


class NoReplyError(Exception):
    pass


class Reply(NamedTuple):
    status: int
    body: bytes
    """Cut off after 1 MiB."""
    retry_after: float
    """Seconds, and 0 if the reply names none."""


def is_allowed(address: httpx2.URL, hosts: Sequence[str]) -> bool:
    """An entry without a port allows 80 for http and 443 for https."""
    if address.scheme not in _USUAL_PORTS:
        return False
    ports = [f":{address.port or _USUAL_PORTS[address.scheme]}", ":*"]
    if address.port is None:
        ports.append("")
    names = [host + port for host in _spellings(address) for port in ports]
    return any(
        name.endswith(entry[1:]) if entry.startswith("*.") else name == entry
        for entry in hosts
        for name in names
    )


def _spellings(address: httpx2.URL) -> set[str]:
    """An international name may be listed in its own letters or in its xn-- form."""
    hosts = {address.raw_host.decode()}
    with suppress(UnicodeError):
        hosts.add(address.host)
    return {f"[{host}]" if ":" in host else host for host in hosts}


def check_endpoint(url: str) -> None:
    address = httpx2.URL(url)
    if not is_allowed(address, Settings().endpoint_hosts):
        raise InvalidError(
            f"{address.netloc.decode()} is not in CROWDWISE_ENDPOINT_HOSTS, "
            "which the server's operator sets"
        )


@cache
def client() -> httpx2.Client:
    return httpx2.Client(
        # A compressed reply could unpack to far more than the limit in one step.
        headers={"Accept-Encoding": "identity", "User-Agent": "crowdwise"},
        # Each paused audio player may hold a connection to its bucket.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        mounts=PAST_PROXIES,
    )


def left_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpx2.ReadTimeout("the deadline has passed")
    return left


def post_json(url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
    """To an allowed endpoint. A redirect is a reply like any other, and is not followed."""
    check_endpoint(url)
    deadline, content = time.monotonic() + seconds, b""
    sent = {"Content-Type": "application/json", **headers}
    try:
        with client().stream("POST", url, content=body, headers=sent, timeout=seconds) as response:
            for chunk in response.iter_raw():
                if len(content := content + chunk) > _LONGEST_REPLY:
                    break
                left_until(deadline)
    except httpx2.TimeoutException as error:
        raise NoReplyError(f"no reply came within {seconds:g} seconds") from error
    except (httpx2.HTTPError, UnicodeError) as error:
        raise NoReplyError(f"the endpoint cannot be reached: {error}") from error
    return Reply(response.status_code, content, retry_after(response))


def retry_after(response: httpx2.Response) -> float:
    """The seconds that its header asks for, or 0."""
    return min(max(_seconds(response.headers.get("retry-after", "0")), 0), _LONGEST_RETRY_SECONDS)


def _seconds(retry_after: str) -> float:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except ValueError:
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
