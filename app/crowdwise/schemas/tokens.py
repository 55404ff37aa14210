from datetime import datetime

from crowdwise.schemas.common import Name, Reply, Request, example


class TokenCreate(Request):
    model_config = example(name="nightly export")

    name: Name


class Token(Reply):
    id: int
    name: str
    created_at: datetime
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str
    """Shown this once."""
