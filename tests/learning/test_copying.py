from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from crowdwise.core.arrays import Votes
from crowdwise.core.auto.bayesian_skill import BayesianSkill
from crowdwise.core.strategy import preset
from crowdwise.learning import copying


@pytest.mark.parametrize(("agreeing", "low", "high"), [(40, 0.9, 1), (20, 0, 0.3)])
def test_trust_in_copies_follows_their_agreement_with_bought_answers(agreeing, low, high):
    first, copied = np.zeros(40, dtype=int), np.ones(40, dtype=bool)
    copies = Votes(np.arange(40), first, first, copied, ~copied, ~copied)
    bought = np.where(np.arange(40)[:, None] < agreeing, [0.99, 0.01], [0.01, 0.99])
    skill = replace(BayesianSkill.blank(2), knowing=np.array([[0.98, 0.98]]))
    data = SimpleNamespace(
        strategy=preset("auto"), copies=copies, answers=None, has_votes=lambda _: copied
    )
    data.leading = lambda votes: votes
    fit = SimpleNamespace(
        skill=skill, profiles=np.zeros((40, 0)), item_likelihood=bought.__getitem__
    )

    assert low < copying.measure_trust(data, fit, np.full((40, 2), 0.5)) < high
