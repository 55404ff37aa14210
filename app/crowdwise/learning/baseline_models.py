"""The annotator models of Proactive, ALIO and DAAL.

Each gives the skill and the items' profiles, or None while it has nothing to learn from.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from crowdwise.core.arrays import Floats, normalise
from crowdwise.core.papers import baselines, clara
from crowdwise.core.skill import ClassSkill, EntropySkill, NetworkSkill, Skill, newcomer_accuracy
from crowdwise.learning import judged_answers
from crowdwise.learning.training_data import TrainingData


def by_class(data: TrainingData) -> tuple[Skill, Floats] | None:
    """Proactive's. Each record starts with one answer of a newcomer's accuracy."""
    answers, truth = judged_answers.against_majority(data)
    if not len(answers):
        return None
    right, asked = np.zeros((2, data.class_count, len(data.annotator_ids) + 1))
    np.add.at(right, (truth, answers.annotator), answers.label == truth)
    np.add.at(asked, (truth, answers.annotator), 1)
    usual, cells = newcomer_accuracy(data.class_count), data.pool.cells
    accuracy = (right.sum(axis=0) + usual) / (asked.sum(axis=0) + 1)
    at_chance = np.zeros(len(accuracy), dtype=bool)
    skill = ClassSkill(data.annotator_ids, accuracy, at_chance, (right + usual) / (asked + 1))
    finest = cells[:, -1] if cells.size else np.zeros(len(cells), dtype=int)
    gold = data.leading_gold[:, None] == np.arange(data.class_count)
    counts = np.where(data.is_gold[:, None], gold, data.answer_counts)
    density = baselines.information_density(finest, counts)
    return skill, density[:, None]


def logistic(data: TrainingData) -> tuple[Skill, Floats] | None:
    """ALIO's: for each annotator, a logistic regression of being right on the item's content."""
    answers, truth = judged_answers.against_majority(data)
    if not len(answers):
        return None
    inputs, usual = data.pool.inputs, newcomer_accuracy(data.class_count)
    columns = len(data.annotator_ids) + 1
    weights = np.zeros((inputs.shape[1], columns))
    bias, accuracy = np.full(columns, np.log(usual / (1 - usual))), np.full(columns, usual)
    # One answer to the mean item, partly right, lets a spotless record be fitted too.
    mean_item = np.tile(inputs.mean(axis=0), (2, 1))
    for annotator in np.unique(answers.annotator):
        theirs = answers.annotator == annotator
        right = np.append((answers.label == truth)[theirs], [True, False])
        counted = np.append(np.ones(theirs.sum()), [usual, 1 - usual])
        known = np.vstack([inputs[answers.item[theirs]], mean_item])
        model = LogisticRegression(max_iter=300).fit(known, right, counted)
        weights[:, annotator], bias[annotator] = model.coef_[0], model.intercept_[0]
        accuracy[annotator] = np.average(right, weights=counted)
    # A profile is stored for every item, so it keeps only the directions that the weights read.
    directions, weights = np.linalg.qr(weights)
    at_chance = np.zeros(columns, dtype=bool)
    return NetworkSkill(data.annotator_ids, accuracy, at_chance, weights, bias), inputs @ directions


def crowd_entropy(data: TrainingData) -> tuple[Skill, Floats] | None:
    """DAAL's: a regression of the answers' entropy on the item's content."""
    rows = np.flatnonzero(data.answer_counts.sum(axis=1) >= clara.MIN_VOTES_TO_JUDGE)
    if not len(rows):
        return None
    inputs, columns = data.pool.inputs, len(data.annotator_ids) + 1
    model = Ridge().fit(inputs[rows], clara.entropy(normalise(data.answer_counts[rows])))
    alike = np.full(columns, newcomer_accuracy(data.class_count))
    skill = EntropySkill(data.annotator_ids, alike, np.zeros(columns, dtype=bool))
    return skill, model.predict(inputs).clip(0, 1)[:, None]
