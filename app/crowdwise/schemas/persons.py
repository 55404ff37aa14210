from datetime import datetime
from typing import Literal, Self

from pydantic import model_validator

from crowdwise.schemas.common import Amount, Reply, Request, RowId, example, left_out_when_null
from crowdwise.schemas.managers import Secret
from crowdwise.schemas.sign_on import Email


class Whose(Request):
    model_config = example(email="annotator-1@example.org")

    email: Email | None = left_out_when_null()
    """They sign in by single sign-on, with this address the first time."""
    same_as: RowId | None = left_out_when_null()
    """They sign in as this annotator of another of your projects does. See `known-people`."""

    @model_validator(mode="after")
    def _names_one_person(self) -> Self:
        if self.email is not None and self.same_as is not None:
            raise ValueError("give either email or same_as")
        return self


class WayIn(Reply):
    """How an annotator signs in, besides their invite link."""

    by: Literal["single_sign_on", "personal_link"] | None
    email: str | None = None
    lapsed: bool = False
    """Whoever made their personal link no longer manages this project, so it does not open it."""


class KnownPerson(Reply):
    annotator_id: int
    """For `same_as`. It and the names are from the latest of your projects that they joined."""
    name: str
    project_name: str
    email: str | None


class PersonalLink(Reply):
    url: str
    """Shown this once."""


class LinkOffered(Request):
    model_config = example(link="cwp_…")

    link: Secret
    """What follows the # in the personal link."""


class OwnProject(Reply):
    annotator_id: int
    name: str
    project_id: int
    project_name: str
    state: Literal["open", "paused", "ended"]
    answer_count: int
    currency: str
    earned: Amount
    owed: Amount
    """The part of `earned` that is in no payout yet."""


class PersonalSession(Reply):
    email: str | None
    projects: list[OwnProject]
    csrf_token: str
    """Send it as `X-CSRF-Token` with the cookie, in every request but GET."""
    expires_at: datetime


class DeskWanted(Request):
    model_config = example(annotator_id=1)

    annotator_id: RowId


class Desk(Reply):
    token: str
    """An annotator's token, for that one project."""
    expires_at: datetime
