"""What a chat completion says: an answer and its probability, or why there is none."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, Field, OnErrorOmit, ValidationError

from crowdwise.errors import InvalidError
from crowdwise.schemas.common import MAX_COUNT
from crowdwise.services.work import prompts
from crowdwise.services.work.llm_requests import (
    CallResult,
    Failure,
    Question,
    Usage,
    token_limit,
)

_Tokens = Annotated[int, Field(ge=0, le=MAX_COUNT)] | None


class _Text(BaseModel):
    text: str


class _Message(BaseModel):
    content: str | list[OnErrorOmit[_Text]] | None = None
    """A list also has the model's thinking, in parts without `text`."""
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: Any = None
    """Read apart, since a fault in it must not lose the answer."""


class _Choices(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Token(BaseModel):
    token: str
    logprob: float = Field(allow_inf_nan=False)
    bytes: list[Annotated[int, Field(ge=0, le=255)]] | None = None
    """A token can end inside a character, which its text cannot show."""


class _Logprobs(BaseModel):
    content: list[_Token]


class _Usage(BaseModel):
    prompt_tokens: _Tokens = 0
    completion_tokens: _Tokens = 0
    total_tokens: _Tokens = 0


class _Billed(BaseModel):
    usage: _Usage


def read(body: bytes, question: Question) -> CallResult:
    try:
        choice = _Choices.model_validate_json(body).choices[0]
    except ValidationError:
        # A malformed reply, such as a proxy's page, counts as billed only if it reports tokens.
        usage = reported_usage(body)
        cause = "the reply was no chat completion"
        return CallResult(Failure("unusable" if usage else "unavailable", cause), usage)
    content, usage = choice.message.content or "", reported_usage(body) or Usage()
    said = content if isinstance(content, str) else "".join(part.text for part in content)
    form = question.form
    try:
        answer = prompts.answer_in(said, form)
    except InvalidError as fault:
        failure, adjustments = _why_no_answer(choice, said, question, str(fault))
        return CallResult(failure, usage, said, adjustments=adjustments)
    logprobs = choice.logprobs if prompts.asks_one_class(form) else None
    return CallResult(answer, usage, said, _probability(logprobs, said, form.asked[0].name))


def reported_usage(body: bytes) -> Usage | None:
    try:
        usage = _Billed.model_validate_json(body).usage
    except ValidationError:
        return None
    prompt = usage.prompt_tokens or 0
    # Some providers bill for thinking, and count it only in the total.
    completion = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    return Usage(prompt, completion) if prompt or completion else None


def _why_no_answer(
    choice: _Choice, said: str, question: Question, fault: str
) -> tuple[Failure, dict[str, Any]]:
    """Also what to change in crowdwise's own parameters, if they may be the cause."""
    if choice.message.refusal:
        return Failure("unusable", f"the model refused: {choice.message.refusal}"), {}
    if choice.finish_reason == "content_filter":
        return Failure("unusable", "the provider's content filter withheld the reply"), {}
    sent = question.options()
    ours = sent.keys() - question.model.parameters.keys()
    was_cut, answer = choice.finish_reason == "length", prompts.without_thoughts(said)
    # A whole form's JSON can be cut off for want of room, through no fault of the schema.
    is_broken = answer.startswith("{") and (question.form.is_plain or not was_cut)
    if "response_format" in ours and (is_broken or not (answer or was_cut)):
        cause = f"structured output gave no class, so it is no longer asked for: {said!r}"
        return Failure("adjusted", cause), {"response_format": None}
    if not was_cut:
        return Failure("unusable", f"the reply was {fault}: {answer!r}"), {}
    name = "max_completion_tokens" if "max_completion_tokens" in sent else "max_tokens"
    limit = token_limit(sent)
    cause = f"the model used up its {limit or 'own limit of'} tokens before it named a class"
    if name in ours and limit < (raised := question.thinking_limit):
        return Failure("adjusted", f"{cause}; it now gets {raised}"), {name: raised}
    advice = f"raise {name} in its parameters, or have it think less, as with reasoning_effort"
    return Failure("cut_off", f"{cause}; {advice}"), {}


def _probability(logprobs: object, said: str, key: str) -> float | None:
    """Of the tokens that spell the class. Thinking gives the class away, so after it: None."""
    try:
        tokens = _Logprobs.model_validate(logprobs).content
    except ValidationError:
        return None
    pieces = [bytes(t.bytes) if t.bytes else t.token.encode(errors="replace") for t in tokens]
    spoken, reply = b"".join(pieces), said.strip().encode()
    name = prompts.name_in(said, key).encode()
    if not spoken.lstrip().startswith(reply) or prompts.without_thoughts(said) != said.strip():
        return None
    if name not in reply:
        return None
    start, total, reached = spoken.index(reply) + reply.rindex(name), 0.0, 0
    for token, piece in zip(tokens, pieces, strict=True):
        if reached < start + len(name) and reached + len(piece) > start:
            total += min(token.logprob, 0)
        reached += len(piece)
    return round(math.exp(total), 6)
