"""What a call to a language model holds, the most that it can cost, and what can come of it."""

import json
import math
from typing import Any, Literal, NamedTuple

from crowdwise.db.tables import Item, Project
from crowdwise.questions.form import Filled, Form
from crowdwise.schemas.language_models import LIMIT_NAMES, LanguageModel
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services.common import lookup
from crowdwise.services.work import leases, prompts

CALL_SECONDS = 120
# Providers count the limit against their rate limits, so it starts low.
FIRST_LIMIT, THINKING_LIMIT = 256, 4096
# Thinking settles the class before it is spoken, and its tokens' probabilities fill megabytes.
_LONGEST_WITH_PROBABILITIES = 1024
# For a chat template, and for one picture on the models that count the most for it.
_TEMPLATE_TOKENS, _PICTURE_TOKENS = 200, 50_000

FailureKind = Literal[
    # Of the set-up or the endpoint
    "misconfigured",
    "unavailable",
    "rate_limited",
    # Of crowdwise's own choice of parameters, which has been changed
    "adjusted",
    # Of the item
    "item_refused",
    # Of either, which only the other items' calls can tell
    "broke",
    "rejected",
    "unusable",
    "cut_off",
]


class Failure(NamedTuple):
    kind: FailureKind
    cause: str
    retry_after: float = 0


class Usage(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class CallResult(NamedTuple):
    result: Filled | Failure
    """An answer in the order shown, or why there is none."""
    usage: Usage | None = None
    """None if the call was not billed."""
    said: str = ""
    probability: float | None = None
    adjustments: dict[str, Any] | None = None
    """To keep for later calls."""


class Question(NamedTuple):
    model: LanguageModel
    adjustments: dict[str, Any]
    project: Project
    item: Item
    swapped: bool = False

    @property
    def form(self) -> Form:
        return lookup.form(self.project)

    @property
    def shown(self) -> TaskItem:
        return leases.show_content(self.item, swapped=self.swapped)

    @property
    def thinking_limit(self) -> int:
        return THINKING_LIMIT + prompts.reply_tokens(self.form)

    def messages(self, image_url: str | None) -> list[dict[str, Any]]:
        project, shown = self.project, self.shown
        shown.image_url = image_url
        return prompts.messages(project.instructions, self.form, project.class_descriptions, shown)

    def options(self) -> dict[str, Any]:
        """crowdwise's own choice, as adjusted to the endpoint, under the manager's parameters."""
        theirs, form = self.model.parameters, self.form
        ours = {
            "temperature": 0,
            "max_tokens": FIRST_LIMIT + prompts.reply_tokens(form),
            "response_format": prompts.response_format(form),
            "logprobs": prompts.asks_one_class(form) or None,
        } | self.adjustments
        if theirs.keys() & LIMIT_NAMES:
            ours |= dict.fromkeys(LIMIT_NAMES)
        if not 0 < token_limit(ours | theirs) <= _LONGEST_WITH_PROBABILITIES:
            ours["logprobs"] = None
        if (ours | theirs)["logprobs"]:
            # llama.cpp sends 20 alternatives for each token unless told otherwise.
            ours["top_logprobs"] = 1
        return {name: value for name, value in (ours | theirs).items() if value is not None}

    def highest_cost(self) -> int | None:
        """In millionths; None without prices by the token. No token is shorter than a byte."""
        options, has_picture = self.options(), bool(self.item.picture or self.item.image_url)
        sent = json.dumps([self.messages(None), options], ensure_ascii=False).encode()
        prompt = len(sent) + _TEMPLATE_TOKENS + has_picture * _PICTURE_TOKENS
        return cost_by_tokens(self.model, Usage(prompt, token_limit(options)))


def token_limit(options: dict[str, Any]) -> int:
    """0 if they set none."""
    limits = [options.get(name) for name in LIMIT_NAMES]
    return max((each for each in limits if type(each) is int), default=0)


def cost_by_tokens(model: LanguageModel, usage: Usage) -> int | None:
    """In millionths, which is what a token costs at a price for a million."""
    if model.prompt_price is None or model.completion_price is None:
        return None
    return math.ceil(
        usage.prompt_tokens * model.prompt_price + usage.completion_tokens * model.completion_price
    )


def cost(model: LanguageModel, usage: Usage, reserved: int) -> int:
    """All that was reserved, for a model with one price or an endpoint that reports no tokens."""
    by_tokens = cost_by_tokens(model, usage)
    return by_tokens if by_tokens is not None and any(usage) else reserved
