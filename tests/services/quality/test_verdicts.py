import pytest

from crowdwise.services.common import lookup
from crowdwise.services.quality import verdicts
from tests.support.api import ok
from tests.support.audits import draw, judge


@pytest.fixture
def labelled(new_project):
    project = new_project(items=20)
    ok(project.bring(*((str(n), "vendor", "spam") for n in range(20))), 201)
    return project


def pool(project):
    with project.server.database.snapshot() as db:
        row = lookup.project(db, project.id)
        return verdicts.pool(db, row, lookup.question(row))


def test_an_audit_counts_once_it_has_ended_even_early(labelled):
    judge(labelled, path := draw(labelled), count=3)
    assert pool(labelled) == ([], 0, 0)
    ok(labelled.post(f"{path}/close"))
    assert len(pool(labelled).verdicts) == 3


def test_an_item_counts_once_by_the_latest_verdict_that_decided_it(labelled):
    for label in ("spam", "ham", None):
        judge(labelled, draw(labelled), lambda _, label=label: label)
    assert [each.verdict for each in pool(labelled).verdicts] == [1] * 20


def test_a_verdict_follows_the_label_unless_it_may_have_changed_it(labelled):
    auditor = labelled.hire("0", name="auditor")
    drawn_at = labelled.item("0")["confidence"]
    judge(auditor, draw(labelled, annotator_id=auditor.id), lambda _: "spam")

    ok(labelled.bring(*((str(n), name, "ham") for n in range(5) for name in "ab")), 201)
    ok(labelled.post("review", item_id="1", label="ham"))
    ok(labelled.act("withdraw", "2"))
    ok(labelled.act("reopen", "3"))
    ok(labelled.bring(("4", "auditor", "ham")), 201)

    followed, *singled_out = sorted(pool(labelled).verdicts)[:5]
    assert (followed.label, followed.singled_out) == (1, False)
    assert [(each.label, each.singled_out) for each in singled_out] == [(0, True)] * 4
    assert singled_out[0].confidence == pytest.approx(drawn_at, abs=1e-4)


def test_once_its_errors_are_mended_a_whole_draw_counts_as_it_stood(labelled):
    judge(labelled, draw(labelled), lambda item_id: "ham" if item_id in ("0", "1") else "spam")
    ok(labelled.post("review", item_id="0", label="ham"))
    ok(labelled.bring(*((item_id, name, "ham") for item_id in "12" for name in "ab")), 201)

    pooled = sorted(pool(labelled).verdicts)
    assert len({each.confidence for each in pooled}) == 1
    assert [each.label == each.verdict for each in pooled[:4]] == [False, False, False, True]


def test_a_draw_applies_until_most_items_came_after_it(labelled):
    judge(labelled, draw(labelled, size=10))
    ok(labelled.act("withdraw", "0", "1"))
    labelled.add({"id": "a"}, {"id": "b"})
    assert (len(pool(labelled).verdicts), pool(labelled).added) == (10, 2)

    labelled.add(*({"id": f"later-{n}"} for n in range(17)))
    assert pool(labelled) == ([], 0, 10)


def test_a_small_later_draw_does_not_displace_a_large_one_that_misses_few_items(labelled):
    judge(labelled, draw(labelled))
    labelled.add({"id": "a"})
    judge(labelled, draw(labelled, size=2))
    assert (pool(labelled).added, pool(labelled).outgrown) == (1, 0)

    judge(labelled, draw(labelled))
    assert (pool(labelled).added, pool(labelled).outgrown) == (0, 20)
