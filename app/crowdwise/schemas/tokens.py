from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from crowdwise.schemas.common import (
    Moment,
    Name,
    Reply,
    Request,
    RowId,
    example,
    left_out_when_null,
)

# In rising order.
Role = Literal["viewer", "manager", "admin"]
ProjectIds = Annotated[list[RowId], Field(max_length=1000)]


class TokenCreate(Request):
    model_config = example(name="nightly export")

    name: Name
    role: Role | None = left_out_when_null()
    """Null: admin, for an admin who names no projects, and otherwise manager. A token never has
    more rights than its owner has at the time."""
    project_ids: ProjectIds | None = left_out_when_null()
    """Null: all."""
    expires_at: Moment | None = left_out_when_null()


class Token(Reply):
    id: int
    name: str
    role: Role = "admin"
    project_ids: list[int] | None = None
    owner: str | None = None
    """The manager with whose account it ends. Null for a token of the server's operator."""
    created_at: datetime
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    """To within a minute."""
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str
    """Shown this once."""
