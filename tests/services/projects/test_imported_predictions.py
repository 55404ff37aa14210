import numpy as np
import pytest
from sqlalchemy import func, select

from crowdwise.db.tables import Job
from crowdwise.services.common import lookup
from crowdwise.services.projects import imported_predictions
from tests.support.api import ok, refused

CLASSES = ["a", "b", "c"]


def stored(project):
    with project.server.database.snapshot() as db:
        row = lookup.project(db, project.id)
        return [
            each.on_variables() for each in imported_predictions.read(db, row, lookup.question(row))
        ]


def revision_and_retrains(project):
    with project.server.database.snapshot() as db:
        queued = select(func.count()).where(Job.project_id == project.id, Job.state == "queued")
        return lookup.project(db, project.id).revision, db.scalar(queued)


def test_each_way_of_predicting_is_read_as_probabilities(new_project):
    project = new_project(5, classes=CLASSES)
    project.predict("small", ("0", "a"))
    entries = [
        {"item_id": "3", "probabilities": {"c": 0.8}},
        {"item_id": "2", "probabilities": {"a": 0.33, "b": 0.33, "c": 0.33}, "label": "b"},
        {"item_id": "1", "label": "b", "confidence": 0.2},
        {"item_id": "0", "label": "c"},
        {"item_id": "4", "label": "a"},
    ]
    ok(project.post("predictions", model="Large", predictions=entries), 201)
    ok(project.patch("items/4", withdrawn=True))

    large, small = stored(project)

    assert (large.name, small.name, large.label.tolist()) == ("Large", "small", [2, 1, 1, 2])
    assert np.diff(large.item).tolist() == [1, 1, 1]
    assert large.probabilities.dtype == np.float32
    expected = [[np.nan] * 3, [0.4, 0.2, 0.4], [1 / 3] * 3, [0.1, 0.1, 0.8]]
    np.testing.assert_allclose(large.probabilities, expected, atol=1e-6)


def test_sending_again_replaces_and_only_a_change_asks_for_a_retrain(new_project):
    project = new_project(3, retrain_every=None)
    project.predict("m", ("0", "spam", 0.9), ("1", "ham"))
    project.run_jobs()
    revision, _ = revision_and_retrains(project)

    assert project.predict("m", ("0", "spam", 0.9)) == {"added": 0, "replaced": 0, "duplicates": 1}
    assert revision_and_retrains(project) == (revision, 0)
    again = project.predict("m", ("0", "ham"), ("1", "ham"), ("2", "spam"))
    assert again == {"added": 1, "replaced": 1, "duplicates": 1}
    assert revision_and_retrains(project) == (revision + 1, 1)
    assert stored(project)[0].label.tolist() == [1, 1, 0]
    assert np.isnan(stored(project)[0].probabilities).all()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"item_id": "9", "label": "a"}, "no item '9'"),
        ({"label": "z"}, "predictions.1: 'z' is not a class"),
        ({"probabilities": {"z": 1}}, "'z' is not a class"),
        ({}, "give a label or probabilities"),
        ({"label": "a", "confidence": 85}, "less than or equal to 1"),
        ({"confidence": 1, "probabilities": {"a": 1}}, "not both"),
        ({"probabilities": {"a": 0.9, "b": 0.9}}, "sum to 1.8"),
        ({"probabilities": {"a": 0, "b": 0, "c": 0}}, "sum to 0"),
        ({"item_id": "0", "label": "b"}, "two different predictions"),
    ],
)
def test_a_bad_prediction_is_refused_with_its_whole_batch(new_project, entry, cause):
    project = new_project(2, classes=CLASSES)
    entries = [{"item_id": "0", "label": "a"}, {"item_id": "1"} | entry]

    assert refused(project.post("predictions", model="m", predictions=entries), 422, cause)
    assert stored(project) == []


def test_predictions_follow_the_classes(new_project):
    project = new_project(2, classes=["a", "b", "c", "d"])
    entries = [
        {"item_id": "0", "probabilities": {"a": 0.1, "b": 0.2, "c": 0.2, "d": 0.5}},
        {"item_id": "1", "label": "a", "confidence": 0.7},
    ]
    ok(project.post("predictions", model="m", predictions=entries), 201)

    assert refused(project.send("DELETE", "classes/a"), 409, "an imported model predicts")
    ok(project.post("class-merges", name="a", into="c"))
    ok(project.send("DELETE", "classes/b"))
    ok(project.post("classes", name="e"), 201)
    ok(project.patch("classes/d", name="D"))

    [model] = stored(project)
    assert project.state("classes") == (["c", "D", "e"],)
    assert model.label.tolist() == [1, 0]
    np.testing.assert_allclose(model.probabilities, [[3 / 8, 5 / 8, 0], [0.7, 0.15, 0.15]], 1e-6)


def test_models_are_listed_with_how_often_people_agreed_and_can_be_deleted(new_project):
    project = new_project([{"id": "g", "gold": "ham"}, *({"id": str(n)} for n in range(4))])
    project.predict("a/b", *((item, "ham") for item in "g0123"))
    project.predict("other", ("g", "spam"))
    said = [("0", "ann", "ham"), ("1", "ann", "spam"), ("2", "ann", "ham"), ("2", "bo", "spam")]
    ok(project.bring(*said, ("g", "ann", "spam")), 201)

    other = {"name": "other", "prediction_count": 1, "checked": 1, "agreed": 0}
    first = {"name": "a/b", "prediction_count": 5, "checked": 4, "agreed": 2}
    assert ok(project.get("predictions"))["results"] == [first, other]
    assert ok(project.send("DELETE", "predictions", params={"model": "a/b"}))["results"] == [other]
    assert refused(project.send("DELETE", "predictions", params={"model": "a/b"}), 404, "'a/b'")


def test_a_project_has_a_limited_number_of_models(new_project):
    project = new_project(1)
    for number in range(20):
        project.predict(str(number), ("0", "ham"))

    one_more = [{"item_id": "0", "label": "spam"}]
    assert refused(project.post("predictions", model="x", predictions=one_more), 413, "at most 20")
    assert project.predict("7", ("0", "spam"))["replaced"] == 1


def test_an_expected_accuracy_is_kept_and_asks_for_a_retrain(new_project):
    project = new_project(1, retrain_every=None)
    ok(project.bring(("0", "vendor", "ham")), 201)
    project.run_jobs()
    revision, _ = revision_and_retrains(project)
    [vendor] = project.listed("annotators")
    path = f"annotators/{vendor['id']}"

    assert ok(project.patch(path, expected_accuracy=0.9))["expected_accuracy"] == 0.9
    ok(project.patch(path, expected_accuracy=0.9))
    project.hire(name="vendor")
    assert revision_and_retrains(project) == (revision + 1, 1)
    assert ok(project.get(path))["expected_accuracy"] == 0.9
    assert ok(project.patch(path, expected_accuracy=None))["expected_accuracy"] is None
    assert ok(project.get(project.hire(expected_accuracy=1).path))["expected_accuracy"] == 1
    assert revision_and_retrains(project) == (revision + 3, 1)
    assert refused(project.patch(path, expected_accuracy=95), 422, "expected_accuracy")
