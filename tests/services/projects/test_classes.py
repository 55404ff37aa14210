import pytest

from crowdwise.jobs import publish, snapshot
from crowdwise.jobs.runner import run_pending
from crowdwise.learning import bayesian_training
from tests.support.api import ok, refused

CLASSES = ["spam", "ads", "ham"]
WORDS = ["won a prize", "shoes on sale", "lunch at noon"]


@pytest.fixture
def project(new_project):
    """Nine answered items, "0" to "8", whose class is their id modulo 3, and one gold item."""
    items = [{"id": str(n), "text": f"{WORDS[n % 3]} {n}"} for n in range(9)]
    gold = {"id": "gold", "text": WORDS[2], "gold": "ham"}
    unasked = {"id": "new", "text": WORDS[0]}
    project = new_project(classes=CLASSES, items=[*items, gold, unasked], text_encoder="tfidf")
    ok(project.bring(*((str(n), who, CLASSES[n % 3]) for n in range(9) for who in "xy")), 201)
    project.retrain()
    return project


def labels(project):
    return [project.item(item_id)["label"] for item_id in ("0", "1", "2", "gold")]


def predicted_classes(project):
    [prediction] = ok(project.post("predict", items=[{"text": WORDS[0]}]))["predictions"]
    return list(prediction["probabilities"])


def test_a_renamed_class_keeps_its_answers_and_its_classifier(project):
    renamed = ok(project.patch("classes/ham", name="wanted/NA"))

    assert renamed["classes"] == predicted_classes(project) == ["spam", "ads", "wanted/NA"]
    assert labels(project) == ["spam", "ads", "wanted/NA", "wanted/NA"]
    assert project.item("2")["answers"][0]["label"] == "wanted/NA"
    assert ok(project.patch("classes/wanted%2FNA", name="ham"))["classes"] == CLASSES


def test_an_added_class_can_be_answered_at_once_and_retrains(project):
    annotator = project.hire()
    held = annotator.take()

    assert ok(project.post("classes", name="news"), 201)["retrain_job_id"]

    assert labels(project) == ["spam", "ads", "ham", "ham"]
    ok(annotator.answer(held, "news"))
    run_pending(project.server.database)
    assert predicted_classes(project) == [*CLASSES, "news"]


@pytest.mark.parametrize(
    ("name", "into", "expected"),
    [
        ("ads", "spam", ["spam", "spam", "ham", "ham"]),
        ("spam", "ham", ["ham", "ads", "ham", "ham"]),
        ("ham", "ads", ["spam", "ads", "ads", "ads"]),
    ],
)
def test_a_merge_moves_answers_and_gold_and_remembers_what_was_said(project, name, into, expected):
    merged = ok(project.post("class-merges", name=name, into=into))

    assert merged["classes"] == [each for each in CLASSES if each != name]
    assert labels(project) == expected
    moved = project.item(str(CLASSES.index(name)))["answers"][0]
    assert (moved["label"], moved["merged_from"]) == (into, name)
    run_pending(project.server.database)
    assert labels(project) == expected


def test_a_class_in_use_cannot_be_deleted_and_an_unused_one_can(project):
    assert refused(project.send("DELETE", "classes/ads"), 409, "merge it")
    ok(project.post("classes", name="news"), 201)
    assert ok(project.send("DELETE", "classes/news"))["classes"] == CLASSES


def test_changes_that_make_no_sense_are_refused(project):
    assert refused(project.post("classes", name="ham"), 409, "already")
    assert refused(project.patch("classes/ham", name="spam"), 409, "merge")
    assert refused(project.patch("classes/eggs", name="x"), 404, "eggs")
    assert refused(project.post("class-merges", name="ham", into="ham"), 422, "itself")
    ok(project.post("class-merges", name="ads", into="spam"))
    assert refused(project.post("class-merges", name="ham", into="spam"), 409, "two classes")


def test_a_retrain_on_the_old_classes_is_never_published(project):
    database = project.server.database
    taken = snapshot.take(database, project.id)
    outcome = [bayesian_training.train(*taken.data)]
    ok(project.post("class-merges", name="spam", into="ham"))

    publish.publish(database, taken, outcome, lambda _: None)

    assert project.item("new")["source"] == "none"
    assert project.item("1")["probabilities"].keys() == {"ads", "ham"}
