from datetime import datetime
from typing import Annotated, Literal

from pydantic import StringConstraints

from crowdwise.schemas.common import Name, Reply, Request, RowId, example, left_out_when_null
from crowdwise.schemas.tokens import Role

MIN_PASSWORD_LENGTH = 10

ProjectRole = Literal["viewer", "manager"]
Secret = Annotated[str, StringConstraints(min_length=1, max_length=1000)]
NewPassword = Annotated[str, StringConstraints(min_length=MIN_PASSWORD_LENGTH, max_length=1000)]


class Manager(Reply):
    id: int
    name: str
    role: Role = "admin"
    """admin: runs the server. manager: may make projects. viewer: may not. The last two reach only
    the projects that they are members of."""
    created_at: datetime


class ManagerUpdate(Request):
    model_config = example(role="admin")

    role: Role


class MemberSet(Request):
    model_config = example(name="manager-1", role="viewer")

    name: Name
    """That of their account."""
    role: ProjectRole = "manager"


class Member(Reply):
    manager_id: int
    name: str
    role: ProjectRole


class InvitationCreate(Request):
    model_config = example()

    manager_id: RowId | None = None
    """Someone who has lost their password. Null invites a new manager."""
    role: Role | None = left_out_when_null()
    """The new account's. Null: admin."""


class Invitation(Reply):
    id: int
    manager_id: int | None
    role: Role = "admin"
    created_at: datetime
    expires_at: datetime


class IssuedInvitation(Invitation):
    url: str
    """Works once, and is shown this once."""


class Acceptance(Request):
    model_config = example(invitation="cwi_…", name="manager-1", password="a long passphrase")

    invitation: Secret
    """What follows the # in the invitation's address."""
    name: Name
    password: NewPassword


class Credentials(Request):
    model_config = example(name="manager-1", password="a long passphrase")

    name: Name
    password: Secret


class PasswordChange(Credentials):
    model_config = example(
        name="manager-1", password="a long passphrase", new_password="another passphrase"
    )

    new_password: NewPassword


class Session(Reply):
    """It comes with a cookie, which stands in for a manager's token."""

    manager: Manager
    csrf_token: str
    """Send it as `X-CSRF-Token` with the cookie, in every request but GET."""
    expires_at: datetime
