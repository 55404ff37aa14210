"""One question to an OpenAI-compatible endpoint, in whichever form the endpoint accepts."""

import base64
import json
import time
from typing import Any

import httpx2

from crowdwise import buckets, outbound
from crowdwise.db.database import Database
from crowdwise.errors import InvalidError, RefusalError
from crowdwise.formats.pictures.sending import in_common_format
from crowdwise.jobs import chat_errors, chat_replies
from crowdwise.services.common import picture_sources
from crowdwise.services.work import prompts
from crowdwise.services.work.llm_requests import CALL_SECONDS, CallResult, Failure, Question
from crowdwise.settings import Settings

_PATH = "/chat/completions"
_QUOTED_LENGTH = 400
# Providers quote the ends of a key. In a shorter one, those could be parts of ordinary words.
_LONG_KEY = 16


def ask(database: Database, question: Question) -> CallResult:
    if prompts.is_only_audio(question.shown):
        return CallResult(Failure("item_refused", "the item is audio, which the model cannot hear"))
    base, mark, query = question.model.base_url.partition("?")
    address = httpx2.URL(base.rstrip("/").removesuffix(_PATH) + _PATH + mark + query)
    key = key_for(address)
    try:
        image_url, why_linked = _picture(database, question)
    except RefusalError as error:
        return CallResult(Failure("item_refused", str(error)))
    outcome = _negotiate(question, question.messages(image_url), address, key)
    result = outcome.result
    if isinstance(result, Failure):
        cause = _quote(result.cause, key)
        if why_linked and result.kind in ("rejected", "item_refused", "broke"):
            cause += f" (the picture was sent as its address, since {why_linked})"
        result = result._replace(cause=cause)
    return outcome._replace(result=result, said=_quote(outcome.said, key))


def _picture(database: Database, question: Question) -> tuple[str | None, str | None]:
    """The URL to send, and the reason if that is no data URL, which some endpoints insist on."""
    item = question.item
    if not (item.picture or item.image_url):
        return None, None
    hosts = Settings().picture_hosts
    try:
        content = picture_sources.load(
            database, hosts, item.project_id, item.picture, item.image_url
        )
        media_type, content = in_common_format(content)
    except RefusalError as error:
        if not item.image_url or buckets.holds(item.image_url):
            raise
        return item.image_url, _quote(str(error), None)
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}", None


def _negotiate(
    question: Question, messages: list[dict[str, Any]], address: httpx2.URL, key: str | None
) -> CallResult:
    """Asks again without those of crowdwise's own parameters that the endpoint refuses."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    if key and "api-version" in address.params:
        # Azure's deployments take their key here.
        headers["api-key"] = key
    deadline, dropped = time.monotonic() + 2 * CALL_SECONDS, dict[str, None]()
    while True:
        asked = question._replace(adjustments=question.adjustments | dropped)
        body = json.dumps(asked.options() | {"model": question.model.model, "messages": messages})
        seconds = min(CALL_SECONDS, max(deadline - time.monotonic(), 1))
        try:
            reply = outbound.post_json(str(address), body.encode(), headers, seconds)
        except InvalidError as error:
            return CallResult(Failure("misconfigured", str(error)))
        except outbound.NoReplyError as error:
            was_taken = isinstance(error.__cause__, httpx2.ReadTimeout)
            return CallResult(Failure("broke" if was_taken else "unavailable", str(error)))
        if refusal := chat_errors.refusal_in(reply, has_key=bool(key)):
            outcome, to_drop = chat_errors.diagnose(refusal, asked)
            if to_drop:
                dropped |= dict.fromkeys(to_drop)
                continue
            outcome = outcome._replace(usage=chat_replies.reported_usage(reply.body))
        else:
            outcome = chat_replies.read(reply.body, asked)
        # Only a call that got further shows that leaving them out was the cure.
        if outcome.adjustments or outcome.usage is not None:
            return outcome._replace(adjustments=dropped | (outcome.adjustments or {}))
        return outcome


def key_for(address: httpx2.URL) -> str | None:
    """The key for this host. It is sent over plain HTTP only if its entry names the port."""
    for host, key in Settings().llm_keys.items():
        has_port = host.rpartition(":")[2].isdecimal()
        if outbound.is_allowed(address, [host]) and (has_port or address.scheme == "https"):
            return key.get_secret_value()
    return None


def _quote(text: str, key: str | None) -> str:
    """Short, storable, and without the key or a part of it."""
    for spelling in (key, key.replace("/", r"\/")) if key else ():
        text = text.replace(spelling, "[key]")
    parts = (key[:8], key[-4:]) if key and len(key) >= _LONG_KEY else ()
    words = text.replace("\0", " ").encode(errors="replace").decode().split()
    kept = ("[key]" if any(part in word for part in parts) else word for word in words)
    return " ".join(kept)[:_QUOTED_LENGTH]
