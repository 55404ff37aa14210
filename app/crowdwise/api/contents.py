"""What a page needs to show an item: its Markdown and code as HTML, and its files in a bucket."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse

from crowdwise import buckets
from crowdwise.api.access import Anyone
from crowdwise.api.exports import a_binary_file
from crowdwise.api.guard import GuardedRoute, OpenRoute
from crowdwise.errors import TooLargeError
from crowdwise.formats.writing import markup
from crowdwise.schemas.contents import MediaUrl, Rendered, RenderRequest
from crowdwise.services.common import media_links

router = APIRouter(tags=["content"], route_class=GuardedRoute)
links = APIRouter(prefix=media_links.PATH, route_class=OpenRoute, include_in_schema=False)

# Any annotator may ask, and rendering is slow. formatted_text.js has the same limit.
_MOST_RENDERED = 100_000
_PASSED_ON = ("content-length", "content-range", "content-encoding", "accept-ranges")
_HEADERS = {
    "Cache-Control": "private, max-age=600",
    # The file is a user's, and comes from our origin: an SVG's script must not run.
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
}


@router.post("/renderings")
def render_texts(body: RenderRequest, _: Anyone) -> Rendered:
    """Markdown and code as sanitised HTML. Nothing is stored."""
    if sum(len(each.text) for each in body.texts) > _MOST_RENDERED:
        raise TooLargeError(f"texts: at most {_MOST_RENDERED:,} characters are rendered at once")
    return Rendered(html=[markup.to_html(text) for text in body.texts])


def _until_sent() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


UntilSent = Annotated[ExitStack, Depends(_until_sent)]
ByteRange = Annotated[str | None, Header(alias="Range", pattern="^[ -~]*$")]


@router.get("/media", response_class=Response, responses=a_binary_file("*/*"))
def get_media(
    address: Annotated[MediaUrl, Query()], stack: UntilSent, byte_range: ByteRange = None
) -> Response:
    """The file at an allowed `s3://` address, or a range of it."""
    found = stack.enter_context(buckets.opened(address, byte_range))
    kind = found.headers.get("content-type", "")
    return StreamingResponse(
        found.iter_raw(),
        found.status_code,
        _HEADERS | {name: found.headers[name] for name in _PASSED_ON if name in found.headers},
        kind if re.fullmatch(r"(image|audio|video)/[\w.+-]+", kind) else "application/octet-stream",
    )


@links.get("/{link}")
def follow_media_link(link: str, stack: UntilSent, byte_range: ByteRange = None) -> Response:
    return get_media(media_links.address_of(link), stack, byte_range)
