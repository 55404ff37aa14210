from collections import Counter

import pytest
from sqlalchemy import select

from crowdwise.classifier import Classifier
from crowdwise.cli.predicting import predictions_for
from crowdwise.db import tables
from crowdwise.jobs.runner import run_pending
from crowdwise.schemas.imports import ImportOptions
from crowdwise.services.common import stored_plans
from tests.support.api import ok, refused
from tests.support.questions import SEVERITY, TEAM, TOPICS, WHY


@pytest.fixture
def trained(new_project):
    low = [{"id": f"low-{n}", "features": {"x": n}, "gold": "spam"} for n in range(8)]
    high = [{"id": f"high-{n}", "features": {"x": 100 + n}, "gold": "ham"} for n in range(8)]
    items = [*low, *high, {"id": "open", "features": {"x": 104}}, {"id": "bare"}]
    project = new_project(items=items, classes=["spam", "unseen", "ham"], strategy="random")
    project.retrain()
    return project


def test_there_is_no_prediction_before_there_is_a_classifier(project):
    assert refused(project.post("predict", items=[{"text": "a"}]), 409, "no classifier")
    project.retrain()
    assert refused(project.post("predict", items=[{"text": "a"}]), 409, "no classifier")


def test_predictions_give_every_class_a_probability(trained):
    items = [{"features": {"x": 1}}, {"features": {"x": 105}}, {}, {"features": {"x": 1e100}}]
    predictions = ok(trained.post("predict", items=items))["predictions"]

    assert [prediction["label"] for prediction in predictions[:2]] == ["spam", "ham"]
    for prediction in predictions:
        assert list(prediction["probabilities"]) == ["spam", "unseen", "ham"]
        assert sum(prediction["probabilities"].values()) == pytest.approx(1, abs=1e-5)
    assert ok(trained.post("predict", items=[])) == {"predictions": []}


def test_the_route_and_the_file_predict_each_question_that_was_learned(new_project, tmp_path):
    golds = [{"topics": [], "severity": "1"}, {"topics": ["bug", "login"], "severity": "5"}]
    items = [{"id": str(n), "features": {"x": n % 2}, "gold": golds[n % 2]} for n in range(20)]
    project = new_project(items=items, questions=[TOPICS, WHY, SEVERITY, TEAM])
    project.retrain()
    (tmp_path / "new.csv").write_text("id,x\nnew,1\n")

    [prediction] = ok(project.post("predict", items=[{"features": {"x": 1}}]))["predictions"]
    classifier = Classifier(project.get("classifier").content)
    table = predictions_for(classifier, tmp_path / "new.csv", ImportOptions(), lambda _: None)

    labels = {name: said["label"] for name, said in prediction["labels"].items()}
    assert (prediction["label"], labels) == (None, golds[1] | {"team": None})
    row = dict(zip(table.columns, *table.rows, strict=True))
    assert (row["topics"], row["severity"], row["team"]) == ("bug;login", "5", None)
    assert row["probability.topics.bug"] == prediction["labels"]["topics"]["probabilities"]["bug"]


def test_the_classifier_labels_unanswered_items_that_have_content(trained):
    assert (trained.item("open")["label"], trained.item("open")["source"]) == ("ham", "model")
    assert trained.item("bare")["source"] == "none"


def test_features_that_the_classifier_cannot_use_are_refused(trained):
    assert refused(trained.post("predict", items=[{"features": {"X": 1}}]), 422, "'X'")
    assert refused(trained.post("predict", items=[{"features": {"x": "1"}}]), 422, "numbers")


def test_a_plan_in_pieces_is_read_whole_and_leaves_none_behind(trained, server, monkeypatch):
    def pieces():
        with server.database.read() as db:
            stamps = select(tables.PlanPiece.stamp).filter_by(project_id=trained.id)
            return Counter(db.scalars(stamps))

    whole = trained.get("classifier").content
    monkeypatch.setattr(stored_plans, "PIECE_SIZE", len(whole) // 4)
    trained.retrain()
    first = pieces()
    trained.retrain()

    assert trained.get("classifier").content == whole
    assert list(pieces().values()) == list(first.values()) > [2]
    assert not pieces().keys() & first.keys()
    ok(trained.post("classes", name="other"), 201)
    assert not pieces()


def test_a_classifier_from_another_version_is_trained_again(trained, server):
    trained.rewrite(tables.StoredPlan, trained.id, classifier_version="0")
    assert refused(trained.post("predict", items=[{}]), 409, "training it again")
    run_pending(server.database)
    assert len(ok(trained.post("predict", items=[{}]))["predictions"]) == 1
