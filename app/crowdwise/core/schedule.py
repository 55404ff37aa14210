"""How long the boot phase lasts, and how often to retrain."""

import math

from crowdwise.core.strategy import Strategy

BOOT_SHARE_OF_ITEMS = 0.03
BOOT_SHARE_OF_BUDGET = 0.25
MAX_BOOT_ANSWERS = 50


def boot_size(
    strategy: Strategy, item_count: int, class_count: int, gold_count: int, rounds_affordable: float
) -> int:
    """How many overlapping answers each annotator gives before they are routed by skill.

    CLA-RA asks everyone about 3% of the items. That is unpayable with many annotators or items,
    so it is capped. `rounds_affordable` is the budget over the sum of everyone's prices.
    """
    if strategy.annotator_model == "none":
        return 0
    if strategy.annotator_model == "neighbours":
        wanted = gold_count
    else:
        wanted = max(class_count, math.ceil(BOOT_SHARE_OF_ITEMS * item_count))
    return int(min(wanted, MAX_BOOT_ANSWERS, BOOT_SHARE_OF_BUDGET * rounds_affordable))


def retrain_interval(answer_count: int, item_count: int) -> int:
    """Answers between retrains: few while each one teaches much, more as the project grows."""
    return max(10, answer_count // 8, min(item_count // 100, 200))
