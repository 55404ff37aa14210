"""Other open tools on the same answers. They come with the `benchmark` extra."""

import io
import random
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from crowdwise.evaluation.scenarios import Scenario
from crowdwise.evaluation.trial import Result, draw_answers, label_measures
from crowdwise.learning import minilm

_ROUNDS = 10


def _result(
    scenario: Scenario, labels: Mapping[str, str], confidence: Mapping[str, float]
) -> Result:
    truth = scenario.dataset.truth
    right = np.array([labels.get(item_id) == label for item_id, label in truth.items()])
    stated = np.array([confidence.get(item_id, 0) for item_id in truth])
    return Result(label_measures(stated, right))


@dataclass(frozen=True)
class CrowdKit:
    """One of crowd-kit's models, with its defaults, on the same random answers as `Unrouted`."""

    model: str
    per_item: int | None = None

    def __call__(self, scenario: Scenario, seed: int) -> Result:
        import pandas
        from crowdkit import aggregation

        answers = draw_answers(scenario, self.per_item, seed)
        table = pandas.DataFrame(
            [(each.item_id, each.annotator, each.label) for each in answers],
            columns=["task", "worker", "label"],
        )
        model = getattr(aggregation, self.model)().fit(table)
        result = _result(scenario, model.labels_.to_dict(), model.probas_.max(axis=1).to_dict())
        return Result(
            result.measures | {"answers an item": len(answers) / len(scenario.dataset.items)}
        )


def least_confident_first(scenario: Scenario, seed: int) -> Result:
    """The expert mends the predictions that their model was least sure of."""
    order = random.Random(seed).sample(list(scenario.predictions), len(scenario.predictions))
    order.sort(key=lambda each: each.confidence or 0)
    [expert], count = scenario.crowd.members, int(scenario.budget)
    labels = {each.item_id: str(each.label) for each in order}
    labels |= {each.item_id: expert.answer(each.item_id) for each in order[:count]}
    confidence = {e.item_id: 1 if at < count else e.confidence or 0 for at, e in enumerate(order)}
    return _mended(_result(scenario, labels, confidence))


def _mended(result: Result) -> Result:
    """For a method that writes the expert's answer over the label."""
    return Result(result.measures | {"answers overruled": 0})


def clean_labels(scenario: Scenario, seed: int) -> Result:
    """cleanlab's label quality, from logistic regression on the same sentence model as `auto`'s.

    The expert mends the worst labels in rounds. At the end, the label issues that it finds among
    the others take the classifier's label.
    """
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    items, classes = scenario.dataset.items, scenario.dataset.classes
    predicted = {each.item_id: str(each.label) for each in scenario.predictions}
    labels = np.array([classes.index(predicted[item.id]) for item in items])
    vectors = minilm.embed([item.text or "" for item in items])
    [expert], mended = scenario.crowd.members, np.zeros(len(items), dtype=bool)
    for _ in range(_ROUNDS):
        quality = get_label_quality_scores(labels, _held_out(vectors, labels)) + mended
        for row in np.argsort(quality)[: int(scenario.budget) // _ROUNDS]:
            labels[row], mended[row] = classes.index(expert.answer(items[row].id)), True
    probabilities = _held_out(vectors, labels)
    issues = find_label_issues(labels, probabilities, n_jobs=1) & ~mended
    labels[issues] = probabilities[issues].argmax(axis=1)
    confidence = np.where(mended, 1, get_label_quality_scores(labels, probabilities))
    ids = [item.id for item in items]
    names = dict(zip(ids, (classes[label] for label in labels), strict=True))
    return _mended(_result(scenario, names, dict(zip(ids, confidence, strict=True))))


def _held_out(matrix: Any, labels: Any) -> Any:
    model = LogisticRegression(C=10, max_iter=200)
    return cross_val_predict(model, matrix, labels, cv=5, method="predict_proba")


def active_lab(scenario: Scenario, seed: int) -> Result:
    # It prints a list of annotators at every call.
    with redirect_stdout(io.StringIO()):
        return _active_lab(scenario, seed)


def _active_lab(scenario: Scenario, seed: int) -> Result:
    """cleanlab's ActiveLab on text, with TF-IDF and logistic regression as its classifier.

    It starts from one answer an item (two for 1%), and buys the rest in rounds. It chooses items
    but not annotators, so each answer comes from a random one of the item's remaining annotators.
    """
    from cleanlab import multiannotator

    items, classes = scenario.dataset.items, scenario.dataset.classes
    rows = {item.id: row for row, item in enumerate(items)}
    columns = {member.name: column for column, member in enumerate(scenario.crowd.members)}
    unbought: list[list[tuple[int, int]]] = [[] for _ in items]
    for answer in draw_answers(scenario, None, seed):
        unbought[rows[answer.item_id]].append(
            (columns[answer.annotator], classes.index(str(answer.label)))
        )
    terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    matrix = terms.fit_transform([item.text or "" for item in items])
    bought = np.full((len(items), len(columns)), np.nan)

    def buy(order: Any, count: int) -> Any:
        for row in [row for row in order if unbought[row]][:count]:
            column, bought[row, column] = unbought[row].pop()
        return bought[:, ~np.isnan(bought).all(axis=0)]

    buy(range(len(items)), len(items))
    # It refuses to start unless some item has two answers.
    answers = buy(range(len(items)), len(items) // 100)
    probabilities = _held_out(matrix, multiannotator.get_majority_vote_label(answers))
    for rounds_left in range(_ROUNDS, 0, -1):
        scores, _ = multiannotator.get_active_learning_scores(answers, probabilities)
        left = int(scenario.budget) - int((~np.isnan(bought)).sum())
        answers = buy(np.argsort(scores, kind="stable"), left // rounds_left)
        probabilities = _held_out(
            matrix, multiannotator.get_majority_vote_label(answers, probabilities)
        )
    consensus = multiannotator.get_label_quality_multiannotator(
        answers, probabilities, return_detailed_quality=False, return_annotator_stats=False
    )["label_quality"]
    labels = [classes[int(label)] for label in consensus["consensus_label"]]
    quality = consensus["consensus_quality_score"]
    return _result(
        scenario, dict(zip(rows, labels, strict=True)), dict(zip(rows, quality, strict=True))
    )
