"""The one account of accuracy, and what random verdicts calibrate."""

import pytest
from sqlalchemy import select, update

from crowdwise.db.tables import AuditItem, Item, now
from tests.support import certificates
from tests.support.api import ok
from tests.support.audits import draw, judge

COUNT = 200


@pytest.fixture
def agreed(new_project):
    """Three people agree on every item: the even ones are spam."""
    project = new_project(items=COUNT)
    ok(project.bring(*((str(n), name, said(n)) for n in range(COUNT) for name in "abc")), 201)
    project.retrain()
    return project


def said(item_id):
    return ("spam", "ham")[int(item_id) % 2]


def truth(item_id):
    """Everyone is wrong on 30% of the items."""
    return said(int(item_id) + (int(item_id) % 10 < 3))


def audit(project, size, label=truth):
    """Gives the ids of the items whose label it found wrong. Quicker than judging over HTTP."""
    path = draw(project, size)
    query = select(AuditItem.id, Item.name).join(Item)
    with project.server.database.write() as db:
        drawn = db.execute(query.where(AuditItem.audit_id == int(path.split("/")[1]))).all()
        for row_id, name in drawn:
            verdict = {"label": int(label(name) == "ham"), "answered_at": now()}
            db.execute(update(AuditItem).filter_by(id=row_id).values(verdict))
    ok(project.post(f"{path}/close"))
    return [name for _, name in drawn if label(name) != said(name)]


def account(project):
    return ok(project.get("accuracy"))


def test_with_no_check_everything_says_so(agreed):
    told = account(agreed)
    assert (told["judged"], told["calibrated"], told["counted"]) == (0, False, None)
    assert "Unchecked" in told["explanation"] and "too high" in told["explanation"]
    assert {row["confidence_basis"] for row in agreed.export("labels")} == {"unchecked"}


def test_an_empty_project_has_no_estimate(new_project):
    assert account(new_project())["estimate"] is None


def test_verdicts_calibrate_every_figure_alike(agreed):
    agreed.hire(name="a")
    agreed.retrain()
    before = agreed.export("labels")
    audit(agreed, 120)

    told, after = account(agreed), agreed.export("labels")
    estimate = told["estimate"]
    assert told["uncalibrated"] > 0.9 and estimate["value"] == pytest.approx(0.7, abs=0.07)
    assert estimate["low"] < 0.7 < estimate["high"]
    assert [row["label"] for row in after] == [row["label"] for row in before]
    assert {row["confidence_basis"] for row in after} == {"calibrated"}
    mean = sum(row["confidence"] for row in after) / COUNT
    assert mean == pytest.approx(estimate["value"], abs=1e-3)
    assert after[0]["probability.spam"] == after[0]["confidence"] == agreed.item()["confidence"]
    assert len(ok(agreed.get("items", max_confidence=0.85, limit=1000))["results"]) == COUNT

    overview, forecast = ok(agreed.get("overview")), ok(agreed.get("forecast"))
    assert overview["accuracy"] == forecast["today"] == told
    assert overview["estimated_accuracy"] == estimate["value"]
    assert overview["history"][-1]["estimated_accuracy"] == pytest.approx(mean, abs=1e-3)
    assert forecast["curve"][0]["accuracy"] == estimate
    assert forecast["majority_3"]["accuracy"] < estimate["high"]


def test_a_small_later_audit_adds_to_a_large_one(agreed):
    audit(agreed, 40, said)
    first = account(agreed)
    judge(agreed, draw(agreed, 3), said)
    assert account(agreed)["estimate"]["low"] >= first["estimate"]["low"] > 0.9
    assert account(agreed)["judged"] > 40


def test_a_few_verdicts_count_but_do_not_calibrate(agreed):
    judge(agreed, path := draw(agreed), truth, count=5)
    assert f"audits/{account(agreed)['open_audit_id']}" == path
    ok(agreed.post(f"{path}/close"))
    told = account(agreed)
    assert (told["judged"], told["calibrated"]) == (5, False)
    assert "too high" in told["explanation"]


@pytest.mark.parametrize("remedy", ["review", "withdraw"])
def test_removing_the_errors_that_a_sample_found_says_nothing_of_the_rest(agreed, remedy):
    wrong = audit(agreed, 60)
    before = account(agreed)["estimate"]["value"]
    if remedy == "withdraw":
        ok(agreed.act("withdraw", *wrong))
    else:
        for item_id in wrong:
            ok(agreed.post("review", item_id=item_id, label=truth(item_id)))

    labels, told = agreed.export("labels"), account(agreed)
    right = sum(row["label"] == truth(row["id"]) for row in labels) / len(labels)
    assert told["judged"] == 60 and told["estimate"]["low"] < right < told["estimate"]["high"]
    assert told["estimate"]["value"] < before + len(wrong) / COUNT


def test_decisions_on_doubtful_items_calibrate_nothing(agreed):
    for item_id in map(str, range(0, COUNT, 10)):
        ok(agreed.post("review", item_id=item_id, label=truth(item_id)))
    agreed.retrain()
    assert (account(agreed)["judged"], account(agreed)["calibrated"]) == (0, False)
    assert agreed.item("0")["confidence_basis"] == "gold"


def test_verdicts_lapse_when_most_items_are_new(agreed):
    audit(agreed, 30)
    agreed.add(*({"id": f"new-{n}"} for n in range(COUNT + 1)))
    told = account(agreed)
    assert not told["calibrated"] and "30 earlier verdict(s)" in told["explanation"]
    agreed.retrain()
    assert agreed.item()["confidence_basis"] == "unchecked"


def test_a_target_that_was_not_met_reopens_items_and_says_that_it_cannot_be_had(agreed):
    annotator = agreed.hire()
    ok(agreed.patch(target_confidence=0.9))
    assert ok(agreed.get("overview"))["by_state"]["settled"] == COUNT

    audit(agreed, 120)

    assert annotator.hears() == "task"
    assert any("90% cannot be had" in each for each in agreed.state("warnings")[0])
    ok(agreed.patch(target_confidence=0.6))
    assert ok(agreed.get("overview"))["by_state"]["settled"] >= COUNT - 1
    assert not any("cannot be had" in each for each in agreed.state("warnings")[0])


def test_it_says_when_nobody_is_left_to_bring_the_items_up_to_the_target(new_project):
    project = new_project(items=80, target_confidence=0.8)
    project.limit(project.hire(), [])
    ok(project.bring(*((str(n), name, said(n)) for n in range(80) for name in "ab")), 201)
    ok(project.bring(*((str(n), name, said(n + 1)) for n in range(40) for name in "cd")), 201)
    ok(project.bring(*((str(n), name, said(n)) for n in range(40, 80) for name in "cd")), 201)
    project.retrain()
    assert project.hears() != "task"

    audit(project, 80, lambda item_id: said(int(item_id) // 2 if int(item_id) < 40 else item_id))

    assert "40 item(s) are under it" in " ".join(project.state("warnings")[0])


@pytest.mark.slow
def test_only_a_certificates_random_verdicts_count(new_project):
    project = certificates.predicted(new_project, COUNT, wrong=set(range(0, COUNT, 3)))
    # The draw is not seeded, so this asks for a confidence that luck will not beat.
    certificates.judge(project, path := certificates.start(project, 0.8, confidence=0.9999))

    shown, told = ok(project.get(path)), account(project)
    at_random = sum(shown["picked"].get(kind, 0) for kind in ("random", "check"))
    assert told["calibrated"] and told["judged"] == at_random
    # The sample found a third wrong, but those are mended.
    assert told["estimate"]["low"] >= shown["judged"] / COUNT and told["estimate"]["value"] > 0.8


def test_unchecked_guesses_do_not_raise_what_a_small_check_found(new_project):
    project = new_project(items=6)
    ok(project.bring(*((str(n), name, said(n)) for n in range(6) for name in "abc")), 201)
    assert len(audit(project, 6)) == 3

    project.add({"id": "6"}, {"id": "7"})
    ok(
        project.bring(("6", "a", "spam"), ("6", "b", "ham"), ("7", "a", "spam"), ("7", "b", "ham")),
        201,
    )

    assert account(project)["estimate"]["value"] == pytest.approx(0.5, abs=0.001)
