"""Links to files in a bucket, for whoever is shown their item. An <audio> can send no token.

The address is encrypted as well as signed, since a file's name can give its class away. The key
comes from the bucket's own, which every server has.
"""

import base64
import hmac
from typing import Any

from crowdwise import buckets
from crowdwise.db.tables import now
from crowdwise.errors import NotFoundError
from crowdwise.settings import Settings

PATH = "/media"
# Counted from the hour's start, so that a link stays the same for a while and can be cached.
_HOURS_VALID = 3
_TAG_BYTES = 16


def shown(address: str | None) -> str | None:
    """Any other address stays as it is."""
    if not buckets.holds(address):
        return address
    sealed, tag = _cipher(Settings()).encrypt_and_digest(f"{_hour()} {address}".encode())
    return f"{PATH}/{base64.urlsafe_b64encode(tag + sealed).decode().rstrip('=')}"


def address_of(link: str) -> str:
    """With no bucket the key is public, but then no address is allowed either."""
    try:
        raw = base64.urlsafe_b64decode(link + "==")
        opened = _cipher(Settings()).decrypt_and_verify(raw[_TAG_BYTES:], raw[:_TAG_BYTES])
    except ValueError:
        raise NotFoundError("this server made no such link") from None
    hour, _, address = opened.decode().partition(" ")
    if not hour.isdecimal() or _hour() >= int(hour) + _HOURS_VALID:
        raise NotFoundError("this link has expired; load its item again")
    return str(address)


def _hour() -> int:
    return int(now().timestamp() // 3600)


def _cipher(settings: Settings) -> Any:
    from Crypto.Cipher import AES

    secret = settings.s3_secret_key.get_secret_value() if settings.s3_secret_key else ""
    return AES.new(hmac.digest(secret.encode(), b"crowdwise media link", "sha512"), AES.MODE_SIV)
