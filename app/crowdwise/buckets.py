"""Files in the private S3-compatible buckets that the operator allows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

import httpx2

from crowdwise.errors import InvalidError
from crowdwise.outbound import client
from crowdwise.schemas.contents import IN_BUCKET
from crowdwise.settings import Settings

if TYPE_CHECKING:
    from minio import Minio

TIMEOUT_SECONDS = 20.0
_SIGNED_FOR = timedelta(minutes=15)
_PAST_THE_END = 416
_MEANINGS = {403: "its keys may not read this file, or are wrong", 404: "it has no such file"}


def holds(address: str | None) -> bool:
    return bool(address and address.startswith(IN_BUCKET))


def check_allowed(address: str, settings: Settings) -> None:
    """No refusal here quotes the key, which can give an item's class away."""
    path = address.removeprefix(IN_BUCKET)
    # A server that resolves these would let the key leave its folder.
    if {".", ".."} & set(re.split(r"[/\\]", path)):
        raise InvalidError("an s3:// address may not have . or .. as a folder")
    if not (holds(address) and path.startswith(tuple(settings.s3_buckets))):
        raise InvalidError(
            "this s3:// address is outside CROWDWISE_S3_BUCKETS, which the server's operator sets"
        )


@contextmanager
def opened(address: str, byte_range: str | None = None) -> Iterator[httpx2.Response]:
    """The bucket's reply, with its body still to be read. A redirect is not followed."""
    settings = Settings()
    check_allowed(address, settings)
    headers = {"Range": byte_range} if byte_range else {}
    url = _signed(address, settings)
    try:
        with client().stream("GET", url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            if not response.is_success and (status := response.status_code) != _PAST_THE_END:
                meaning = _MEANINGS.get(status, "check its endpoint and region")
                raise InvalidError(f"the bucket answered HTTP {status}: {meaning}")
            yield response
    except httpx2.HTTPError as error:
        raise InvalidError(f"the bucket cannot be reached: {error}") from error


def _signed(address: str, settings: Settings) -> str:
    assert settings.s3_endpoint and settings.s3_access_key and settings.s3_secret_key
    keys = settings.s3_access_key.get_secret_value(), settings.s3_secret_key.get_secret_value()
    bucket, _, key = address.removeprefix(IN_BUCKET).partition("/")
    try:
        signer = _signer(settings.s3_endpoint, settings.s3_region, *keys)
        return signer.presigned_get_object(bucket, key, _SIGNED_FOR)
    except ValueError as error:
        raise InvalidError(f"this s3:// address cannot be signed: {error}") from error


@cache
def _signer(endpoint: str, region: str, access_key: str, secret_key: str) -> "Minio":
    """Given its keys and its region, it only signs, and makes no request of its own."""
    from minio import Minio

    scheme, _, host = endpoint.partition("://")
    return Minio(
        endpoint=host,
        access_key=access_key,
        secret_key=secret_key,
        secure=scheme == "https",
        region=region,
    )
