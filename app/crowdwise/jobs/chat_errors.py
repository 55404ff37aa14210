"""Whose fault an endpoint's error is: the item's, the set-up's, or crowdwise's own parameters'."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json

from crowdwise import outbound
from crowdwise.services.work.llm_requests import (
    CallResult,
    Failure,
    FailureKind,
    Question,
)

_BY_STATUS: dict[int, FailureKind] = {
    **dict.fromkeys((400, 415, 422), "rejected"),
    **dict.fromkeys((301, 302, 307, 308, 401, 402, 403, 404, 405, 410), "misconfigured"),
    **dict.fromkeys((408, 500, 504), "broke"),
    413: "item_refused",
    429: "rate_limited",
}
_OF_THE_ITEM = re.compile(
    r"flagged|moderation|content.(filter|policy|management)|context.(length|size|window)"
    r"|prompt is too long|request too large",
    re.IGNORECASE,
)
# Some providers say these with a 400. A 429 that speaks of billing is usually a rate limit.
_OF_THE_ACCOUNT = re.compile(
    r"credit balance|api.key|billing|invalid.model|not a valid model"
    r"|model\b.{0,80}(not.found|not.exist|decommissioned)|model_not_found",
    re.IGNORECASE,
)
# crowdwise's parameters that a call can do without, and how errors speak of them.
_EXTRAS = {
    "response_format": r"response.format|json.schema|structured.output|requested parameters",
    "logprobs": r"logprob|requested parameters",
}
_DISPENSABLE = _EXTRAS | {"temperature": "temperature"}


class Refusal(NamedTuple):
    status: int
    """The error's own, where it came inside a 200."""
    cause: str
    words: str
    """Its message, code, type and parameter, without the input that some errors quote."""
    retry_after: float


def refusal_in(reply: outbound.Reply, *, has_key: bool) -> Refusal | None:
    error = _error_in(reply.body)
    if reply.status == 200 and not error:
        return None
    status, code = reply.status, error.get("code")
    if status == 200:
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 502
    more = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    message = ": ".join(str(each) for each in (error.get("message"), more.get("raw")) if each)
    message = message or reply.body.decode(errors="replace")
    flagged = "flagged" if "reasons" in more else ""
    words = f"{code} {error.get('type')} '{error.get('param')}' {flagged} {message}"
    if status == 401 or (status == 403 and not has_key and not _OF_THE_ITEM.search(words)):
        # A 401 often quotes a part of the key.
        advice = "check the key" if has_key else "no key is set for this host"
        message = f"{advice} in CROWDWISE_LLM_KEYS" + (f": {message}" if status == 403 else "")
    what = "with an error" if reply.status == 200 else f"HTTP {status}"
    cause = f"the endpoint answered {what}: {message}".removesuffix(": ")
    return Refusal(status, cause, words, reply.retry_after)


def _error_in(body: bytes) -> dict[str, Any]:
    """Gemini puts it in a list, OpenRouter sometimes in a choice, and Ollama gives only text."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        content = from_json(body)
        content = content[0] if isinstance(content, list) else content
        if content.get("object") == "error":
            return dict(content)
        if error := content.get("error") or content["choices"][0]["error"]:
            return error if isinstance(error, dict) else {"message": error}
    return {}


def diagnose(refusal: Refusal, question: Question) -> tuple[CallResult, list[str]]:
    """The failure, and which of crowdwise's own parameters to try again without."""
    kind, words = _kind(refusal), refusal.words
    sent = question.options().keys()
    ours = sent - question.model.parameters.keys()
    to_drop: list[str] = []
    if kind not in ("item_refused", "rate_limited") and refusal.status not in (401, 402, 429):
        if "max_tokens" in ours and "max_completion_tokens" in words:
            # The models that insist on this name think before they answer.
            renamed = {"max_tokens": None, "max_completion_tokens": question.thinking_limit}
            return CallResult(Failure("adjusted", refusal.cause), adjustments=renamed), []
        to_drop = [n for n, said in _DISPENSABLE.items() if n in ours and re.search(said, words)]
    if kind == "rejected" and not to_drop:
        if any(_names(words, name) for name in sent):
            kind = "misconfigured"
        else:
            # Not every endpoint says what it objects to.
            to_drop = [name for name in _EXTRAS if name in ours]
    return CallResult(Failure(kind, refusal.cause, refusal.retry_after)), to_drop


def _kind(refusal: Refusal) -> FailureKind:
    kind = _BY_STATUS.get(refusal.status, "unavailable")
    if refusal.status in (401, 402) or "insufficient_quota" in refusal.words:
        return "misconfigured"
    if refusal.status < 500 and _OF_THE_ITEM.search(refusal.words):
        return "item_refused"
    return "misconfigured" if kind == "rejected" and _OF_THE_ACCOUNT.search(refusal.words) else kind


def _names(words: str, parameter: str) -> bool:
    """A name such as `user` or `stop` is an ordinary word too, so it must be in quotes."""
    edge = r"\b" if "_" in parameter or parameter in _DISPENSABLE else "['\"`]"
    return bool(re.search(edge + re.escape(parameter) + edge, words))
