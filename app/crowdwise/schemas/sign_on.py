from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from crowdwise.schemas.common import Reply, Request, example
from crowdwise.schemas.managers import Secret


def plain_address(address: str) -> str:
    """Only A to Z are lowered: `str.lower` would take the Kelvin sign for a k."""
    return "".join(letter.lower() if letter.isascii() else letter for letter in address)


Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^@\s\x00]+@[^@\s\x00]+$"),
    AfterValidator(plain_address),
]
_FromProvider = Annotated[str, StringConstraints(max_length=10_000)]


class Identity(NamedTuple):
    issuer: str
    subject: str
    email: str
    verified: bool
    groups: frozenset[str]


class Departure(Request):
    model_config = example(next="projects/1")

    next: Annotated[str, StringConstraints(max_length=1000)] = ""
    """The page to go to afterwards, from the site's root."""
    invitation: Annotated[Secret, StringConstraints(pattern=r"^[\w-]{1,100}$")] | None = None
    """Makes the account that it invites, or ties the account whose password it would set."""
    connect: bool = False
    """Ties the account that is signed in. It needs that session's cookie and CSRF token."""

    @model_validator(mode="after")
    def _has_one_purpose(self) -> Self:
        if self.invitation and self.connect:
            raise ValueError("give either invitation or connect")
        return self


class Destination(Reply):
    url: str
    """Where to send the browser."""


class Return(Request):
    """What the provider put in the address that it sent the browser back to."""

    model_config = example(state="…", code="…")

    state: _FromProvider
    code: _FromProvider | None = None
    iss: _FromProvider | None = None
    error: Annotated[str, StringConstraints(max_length=200)] | None = None
