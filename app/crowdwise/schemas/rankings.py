"""How the systems behind the candidates of a pair compare."""

from typing import Literal

from crowdwise.schemas.common import Name, Reply, Request
from crowdwise.schemas.reports import Estimate

MAX_SYSTEMS = 1000

Basis = Literal["people", "people_and_judge", "judge", "none"]


class RankingQuery(Request):
    question: Name | None = None
    """By default, the first pair."""
    system: Name | None = None
    """Whose `head_to_head` to give. By default, the best one's."""


class SystemRank(Reply):
    system: str
    score: float
    """Bradley-Terry, in natural log odds. A lead of 1 wins 73% of the time."""
    low: float
    """Of the score's 95% interval."""
    high: float
    win_rate: Estimate
    """Against the opponents that the items give it. A tie is half a win."""
    judge_win_rate: float | None
    """By the judge alone."""
    item_count: int
    """Its items that have an answer that counts."""
    group: int
    """From 1. No answered item links two groups, so their scores do not compare."""


class HeadToHead(Reply):
    opponent: str
    win_rate: Estimate
    """Of the ranking's `system`."""
    item_count: int


class Ranking(Reply):
    question: str
    results: list[SystemRank]
    """Best first."""
    system: str | None
    head_to_head: list[HeadToHead]
    unranked: list[str]
    """Systems with no answer that counts."""
    basis: Basis
    """people_and_judge: what people would say, with intervals that a judge has narrowed.
    judge: a model's opinion, which no person has checked."""
    explanation: str
    judge: str | None
    judge_weight: float
    """From 0, for a judge that does not help, to 1."""
    item_count: int
    """Items that compare two different systems."""
    answered_items: int
    """Those with a person's answer that counts."""
    judged_items: int
    answers_left_out: int
    """People's, bought to settle a doubt or to check the person."""
