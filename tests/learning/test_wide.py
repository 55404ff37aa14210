"""Projects with many classes: their short cuts against the whole sums, and their size."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge

from crowdwise.classifier import Classifier
from crowdwise.core.arrays import normalise
from crowdwise.core.auto import guessing, observations
from crowdwise.core.item_tables import KEPT
from crowdwise.core.plan import RoutingPlan
from crowdwise.errors import InvalidError
from crowdwise.learning import bayesian_training, model_file, term_ridge
from crowdwise.questions.form import Form
from crowdwise.questions.rating import Rating
from crowdwise.services.selection import beliefs, pairs
from tests.support.api import ok, refused
from tests.support.families import generate


def names(count):
    return [f"class {number}" for number in range(count)]


def confusing(class_count, annotators, items):
    """Each mistake is the next class, but annotator 0 answers class 1 whatever they see."""
    world = generate(0, [1] * class_count, [0.7] * annotators, overlap=2, items=items)
    votes = world.votes
    wrong = votes.label != world.truth[votes.item]
    votes.label[wrong] = (world.truth[votes.item[wrong]] + 1) % class_count
    votes.label[votes.annotator == 0] = 1
    return world


def test_a_few_hypotheses_label_as_well_as_every_class(monkeypatch):
    world = confusing(40, annotators=8, items=800)
    whole = world.train(gold=100)
    monkeypatch.setattr(observations, "MANY_CELLS", 0)

    few = world.train(gold=100)

    right, wholly_right = ((each.posterior.argmax(axis=1) == world.truth) for each in (few, whole))
    assert right.mean() > wholly_right.mean() - 0.01 > 0.7
    assert 0 < np.abs(few.posterior - whole.posterior).sum(axis=1).mean() / 2 < 0.05
    assert_allclose(few.skill.accuracy, whole.skill.accuracy, atol=0.03)
    assert few.skill.at_chance.nonzero()[0].tolist() == [0]


@pytest.mark.parametrize("most_counts", [10**6, 20])
def test_stored_guesses_sum_to_one_however_few_counts_are_kept(monkeypatch, most_counts):
    monkeypatch.setattr(guessing, "_MOST_OWN_COUNTS", most_counts)
    skill = confusing(4, annotators=5, items=300).train().skill

    guesses = RoutingPlan.from_bytes(RoutingPlan(skill).to_bytes()).skill.guesses

    tables = guesses.of(*np.indices((6, 4)).reshape(2, -1)).reshape(6, 4, 4)
    assert 0 < len(guesses.own) <= most_counts
    assert_allclose(tables.sum(axis=1), 1)
    assert_allclose(guesses.margins, [np.einsum("acc->ac", tables), tables.sum(axis=2)])


@pytest.mark.parametrize("strategy", ["auto", "majority-1"])
def test_few_answers_for_many_classes_leave_no_warnings_in_the_log(new_project, strategy, recwarn):
    items = [{"id": str(n), "features": {"x": n, "y": n % 7}} for n in range(40)]
    project = new_project(items=items, classes=names(40), strategy=strategy)
    ok(project.bring(*((str(n), "vendor", f"class {n}") for n in range(40))), 201)

    project.retrain()

    assert [str(each.message) for each in recwarn if each.category is UserWarning] == []


@pytest.mark.slow
def test_a_retrain_holds_no_table_of_every_item_or_annotator_by_class(monkeypatch):
    monkeypatch.setattr(bayesian_training, "MANY_ANSWERS", 0)
    world = generate(0, [1] * 500, [0.8] * 50, overlap=1, items=15_000)

    tracemalloc.start()
    result = world.train()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < world.chances.nbytes
    assert len(RoutingPlan(result.skill).to_bytes()) < 5e6
    assert_array_equal(result.posterior[np.arange(500)].argmax(axis=1), world.votes.label[:500])


@pytest.mark.parametrize("terms", [30, 300])
def test_ridge_on_terms_is_scikit_learns(monkeypatch, terms):
    rng, fold = np.random.default_rng(0), np.arange(100) % 2
    matrix = sparse.random(100, terms, 0.05, "csr", np.float32, rng)
    targets, weights = rng.normal(size=(100, 3)).astype(np.float32), rng.uniform(0.1, 1, 100)

    fitted, held_out = term_ridge.in_folds(matrix, targets, weights, fold)

    ridge = Ridge(alpha=0.5, fit_intercept=False, solver="sparse_cg", tol=1e-2)
    halves = [
        ridge.fit(matrix[fold != k], targets[fold != k], weights[fold != k]).coef_.T for k in (0, 1)
    ]
    assert_allclose(fitted, np.mean(halves, axis=0), atol=1e-4)
    assert_allclose(held_out[fold == 0], matrix[fold == 0] @ halves[0], atol=1e-4)
    monkeypatch.setattr(term_ridge, "_MANY_ROWS", 0)
    monkeypatch.setattr(term_ridge, "_COMMON_TERMS", 20)
    assert_allclose(term_ridge.in_folds(matrix, targets, weights, fold)[0], fitted, atol=0.03)


def test_a_stored_posterior_keeps_its_likeliest_classes_and_earlier_whole_ones_still_open():
    choice = {"kind": "choice", "required": True, "prompt": ""}
    form = Form([choice | {"name": f"of {n}", "classes": names(n)} for n in (300, 3)])
    rng = np.random.default_rng(0)
    wide, narrow = normalise(rng.random((2, 300)) ** 20), normalise(rng.random((2, 3)))
    short = beliefs.pack(form, [wide, narrow])[0]
    stored = [short, pairs.pack(np.append(wide[1], narrow[1])), None]

    first, second = (beliefs.part(form, question, stored) for question in form.routed)

    likeliest = np.argsort(-wide[0])[:KEPT]
    assert len(short) < 500
    assert_allclose(first[0, likeliest], wide[0, likeliest], rtol=1e-6)
    assert_allclose(first.sum(axis=1), 1, rtol=1e-6)
    assert_allclose(first[1], wide[1], atol=1e-7)
    assert_allclose(second, [*narrow, [1 / 3] * 3], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_count", "strategy", "version"),
    [(1000, "auto", model_file.WITH_PRUNED), (300, "majority-3", model_file.VERSION)],
)
def test_a_wide_project_works_to_its_classifier_file(
    new_project, monkeypatch, class_count, strategy, version
):
    monkeypatch.setattr(term_ridge, "MOST_WEIGHTS", 0)
    monkeypatch.setattr(bayesian_training, "MANY_ANSWERS", 0)
    classes = names(class_count)
    project = new_project(classes=classes, strategy=strategy)
    project.add(*({"id": str(n), "text": f"topic{n % 3} word{n}"} for n in range(33)))
    ok(project.bring(*((str(n), who, classes[-1 - n % 3]) for n in range(30) for who in "ab")), 201)
    project.predict("earlier", *((str(n), classes[-1 - n % 3]) for n in range(20, 32)))
    project.retrain()

    file = project.get("classifier").content

    assert model_file.read(file)["version"] == version
    assert Classifier(file).predict([{"text": "topic1"}])[0].label == classes[-2]
    assert [row["label"] for row in project.export("labels")] == classes[:-4:-1] * 11
    assert sum(project.item("32")["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert project.hire().label(classes[5])["label"] == classes[5]


def test_only_a_choice_takes_over_300_classes(new_project):
    project = new_project(questions=[{"name": "topics", "kind": "tags", "classes": names(300)}])
    assert refused(project.post("classes", name="one more"), 413, "at most 300 classes")
    with pytest.raises(InvalidError, match="at most 300 classes"):
        Rating("stars", tuple(names(301)))
