import pytest

from crowdwise.db import tables
from tests.support.api import ago, ok, refused

# Krippendorff's worked example of four observers and twelve units, with his two alphas below.
OBSERVERS = {"a": "123321412...", "b": "1233224125.3", "c": ".3332342251.", "d": "12332441251."}


def found(project, **filters):
    return [item["id"] for item in ok(project.get("items", **filters))["results"]]


@pytest.fixture
def busy(new_project):
    """An item in each of several states, and the annotator who answered one of them."""
    project = new_project(items=[{"id": "bought", "text": "100% FREE", "tags": ["odd"]}])
    annotator = project.hire("2")
    annotator.label("spam")
    project.add({"id": "held", "text": "1000 free"})
    annotator.take()
    project.add({"id": "gold", "gold": "ham"}, {"id": "new"}, {"id": "split"}, {"id": "gone"})
    ok(project.bring(("split", "x", "ham"), ("split", "y", "ham"), ("split", "z", "spam")), 201)
    ok(project.post("withdrawals", item_ids=["gone"]))
    return project, annotator


def test_the_overview_counts_what_the_list_of_items_holds(busy):
    project, _ = busy
    overview = ok(project.get("overview"))

    assert overview["left"] == "96.00"
    assert {state: count for state, count in overview["by_state"].items() if count} == {
        "unasked": 1,
        "with_annotator": 1,
        "answered": 2,
        "gold": 1,
        "withdrawn": 1,
    }
    assert overview["by_class"] == {"spam": 1, "ham": 2}
    for name, counts in (("state", "by_state"), ("source", "by_source"), ("label", "by_class")):
        for value, count in overview[counts].items():
            assert len(found(project, **{name: value})) == count, (name, value)
    confidences = [row["confidence"] or 0 for row in project.export("labels")]
    assert overview["estimated_accuracy"] == pytest.approx(sum(confidences) / 5, abs=1e-3)


def test_items_are_searched_as_plain_text_and_filtered(busy):
    project, annotator = busy
    assert found(project, search="free") == ["bought", "held"]
    assert found(project, search="0% f") == ["bought"]
    assert found(project, search="_") == []
    assert found(project, tag="odd") == found(project, annotator_id=annotator.id) == ["bought"]
    assert found(project, disputed=True) == ["split"]
    assert refused(project.get("items", label="eggs"), 422, "eggs")


def test_each_retrain_adds_a_point_to_the_history(new_project):
    project = new_project(items=3)
    annotator = project.hire()
    for _ in range(2):
        annotator.label()
        project.retrain()

    overview = ok(project.get("overview"))
    assert [point["spent"] for point in overview["history"]] == ["1.00", "2.00"]
    assert overview["history"][-1]["estimated_accuracy"] == pytest.approx(
        overview["estimated_accuracy"], abs=1e-3
    )


@pytest.mark.parametrize(("kind", "alpha"), [("choice", 0.743), ("rating", 0.815)])
def test_alpha_is_that_of_krippendorffs_example(new_project, kind, alpha):
    question = {"name": "label", "kind": kind, "classes": list("12345")}
    project = new_project(items=12, questions=[question])
    given = [(str(n), who, v) for who, row in OBSERVERS.items() for n, v in enumerate(row)]
    ok(project.bring(*(answer for answer in given if answer[2] != ".")), 201)

    agreement = ok(project.get("agreement"))

    assert agreement["all_items"] == {"value": pytest.approx(alpha, abs=5e-4), "item_count": 11}
    assert agreement["confused_pairs"][0] == {"classes": ["1", "2"], "item_count": 2}


def test_a_project_with_nothing_in_it_has_reports(new_project):
    project = new_project()
    annotator = project.hire()
    assert ok(project.get("overview"))["estimated_accuracy"] is None
    assert ok(project.get("agreement"))["all_items"] == {"value": None, "item_count": 0}
    report = ok(project.get(f"{annotator.path}/report"))
    assert (report["accuracy"], report["classes"], report["workload"]) == (None, [], "not_started")


@pytest.mark.parametrize("strategy", ["auto", "majority-3"])
def test_a_report_shows_the_class_that_someone_gets_wrong(new_project, strategy):
    truth = {str(n): ["spam", "ham"][n % 2] for n in range(40)}
    items = [{"id": key, "gold": label} for key, label in truth.items()]
    project = new_project(items=items, strategy=strategy)
    said = {key: "spam" if int(key) % 4 == 1 else label for key, label in truth.items()}
    ok(project.bring(*((key, "hasty", label) for key, label in said.items())), 201)
    hasty = project.hire(name="hasty")
    project.retrain()

    report = ok(project.get(f"{hasty.path}/report"))

    assert [(record["label"], record["answers"]) for record in report["classes"]] == [
        ("spam", {"spam": 20}),
        ("ham", {"spam": 10, "ham": 10}),
    ]
    assert 0.55 < report["accuracy"]["low"] < 0.75 < report["accuracy"]["high"] < 0.9


def test_standings_say_why_someone_gets_little_work(new_project):
    project = new_project(items=20)
    cheap, dear, capped = project.hire("1"), project.hire("9"), project.hire(max_tasks=1)
    paused = project.hire()
    ok(project.patch(paused.path, paused=True))
    capped.label()
    task = dear.take()
    project.rewrite(tables.Task, task["id"], created_at=ago(40), shown_at=ago(40))
    ok(dear.answer(task))
    cheap.work()

    standings = project.listed("standings")

    assert [s["workload"] for s in standings] == ["working", "outbid", "quota_reached", "paused"]
    assert "annotator-1" in standings[1]["explanation"]
    assert (standings[1]["owed"], standings[1]["median_seconds"] >= 40) == ("9.00", True)


def test_descriptions_follow_their_class(project):
    assert refused(project.patch(class_descriptions={"eggs": "x"}), 422, "eggs")
    ok(project.post("classes", name="eggs"), 201)
    ok(project.patch(class_descriptions={"ham": "Wanted", "eggs": "Fried"}))

    ok(project.patch("classes/ham", name="mail"))
    ok(project.send("DELETE", "classes/eggs"))

    assert ok(project.hire().get("/me"))["class_descriptions"] == {"mail": "Wanted"}


@pytest.mark.parametrize("gold", [None, "ham"], ids=["no gold", "all gold"])
@pytest.mark.parametrize("price", ["0", "1000000"])
def test_a_forecast_is_finite_for_odd_projects_and_refuses_odd_questions(new_project, gold, price):
    project = new_project(items=[{"id": "a", "gold": gold}])
    project.hire(price)
    ok(project.bring(("a", "vendor", "ham")), 201)
    project.retrain()

    for query in ({}, {"extra": "0", "target": 1}, {"extra": "1000000000"}):
        assert all(
            0 <= p["accuracy"]["value"] <= 1 for p in ok(project.get("forecast", **query))["curve"]
        )
    for name, value in (("extra", "0.1234567"), ("extra", "-1"), ("target", "nan"), ("target", 95)):
        assert refused(project.get("forecast", **{name: value}), 422, name)


@pytest.mark.parametrize("why_idle", ["paused", "quota", "answered all", None])
def test_money_is_out_when_those_it_could_pay_cannot_work(new_project, why_idle):
    project = new_project(items=2, budget="1")
    project.hire("5")
    cheap = project.hire("0.1", max_tasks=1 if why_idle == "quota" else None)
    cheap.label()
    ok(project.patch(cheap.path, paused=why_idle == "paused"))
    if why_idle == "answered all":
        cheap.work()

    assert ok(project.get("overview"))["out_of_money"] == (why_idle is not None)
