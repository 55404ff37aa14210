"""What an item can show besides one text, its features and a picture."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from crowdwise.schemas.common import Name, Request, Storable

MAX_FIELDS = 50
MAX_MESSAGES = 500

Text = Annotated[str, StringConstraints(max_length=1_000_000), Storable]
TextFormat = Literal["plain", "markdown", "code"]


class TextField(Request):
    """A text that is shown apart, under its name."""

    name: Name
    text: Text
    format: TextFormat = "plain"


class Message(Request):
    """A turn of a chat."""

    role: Name
    content: Text


class Candidate(Request):
    system: Name
    """What made it. Nobody who answers or judges is told."""
    text: Text


Fields = Annotated[list[TextField], Field(max_length=MAX_FIELDS)]
Messages = Annotated[list[Message], Field(max_length=MAX_MESSAGES)]
Candidates = Annotated[list[Candidate], Field(min_length=2, max_length=2)]
