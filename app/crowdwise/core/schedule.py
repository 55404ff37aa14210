"""How long the boot phase lasts, and how often to retrain."""

import math

from crowdwise.core.arrays import Ints
from crowdwise.core.strategy import Strategy

BOOT_SHARE_OF_ITEMS = 0.03
BOOT_SHARE_OF_BUDGET = 0.25
# The Bayesian model also learns from routed answers. Past this many boot answers in all, which
# tell it which way is up, it spends only a small share on a large crowd.
BAYESIAN_BOOT_ANSWERS = 80
BAYESIAN_BOOT_SHARE_OF_BUDGET = 0.04
MAX_BOOT_ANSWERS = 50
# On fewer answers a guesser too often looks good, and being cheap then wins them all the work.
FEWEST_TO_JUDGE_BY = 10


def boot_size(
    strategy: Strategy,
    item_count: int,
    class_count: int,
    gold_count: int,
    prices: Ints,
    budget: int,
) -> int:
    """How many overlapping answers each annotator gives before they are routed by skill.

    CLA-RA asks everyone about 3% of the items. That is unpayable with many annotators or items,
    so it is capped.
    """
    if strategy.annotator_model == "none" or not len(prices):
        return 0
    if strategy.annotator_model == "neighbours":
        wanted = gold_count
    else:
        wanted = max(class_count, math.ceil(BOOT_SHARE_OF_ITEMS * item_count))
    rounds = budget / int(prices.sum()) if prices.any() else math.inf
    allowed = BOOT_SHARE_OF_BUDGET * rounds
    if strategy.is_bayesian:
        enough = max(BAYESIAN_BOOT_ANSWERS / len(prices), BAYESIAN_BOOT_SHARE_OF_BUDGET * rounds)
        allowed = min(allowed, enough)
        wanted = max(wanted, min(FEWEST_TO_JUDGE_BY, item_count // 10))
    return int(min(wanted, MAX_BOOT_ANSWERS, allowed))


def retrain_interval(answer_count: int, item_count: int) -> int:
    """Answers between retrains: few while each one teaches much, more as the project grows."""
    return max(10, answer_count // 6, min(item_count // 100, 200))
