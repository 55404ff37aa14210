from tests.support.api import ok, refused


def test_an_item_that_everyone_skips_goes_to_review(project):
    first, second = project.hire(), project.hire(reviewer=True)
    ok(first.skip(first.take()))
    assert project.listed("review") == []
    ok(second.skip(second.take()))
    assert project.listed("review") == second.listed("review") == [{"id": "0"}]

    for _ in range(2):
        ok(second.post("review", item_id="0", label="ham"))
    assert project.item().items() >= {"label": "ham", "source": "review", "confidence": 1}.items()
    assert project.listed("review") == []


def test_a_reviewer_decides_queued_items_and_a_manager_any(project):
    reviewer = project.hire(reviewer=True)
    assert refused(reviewer.post("review", item_id="0", label="ham"), 409, "not in the review")
    ok(project.post("review", item_id="0", label="ham"))
    assert refused(reviewer.post("review", item_id="0", label="spam"), 409, "not in the review")
    assert project.item()["label"] == "ham"


def test_a_reviewer_is_one_only_at_home_and_until_told_otherwise(project, new_project):
    reviewer = project.hire(reviewer=True)
    assert refused(reviewer.get(f"{new_project().home}/review"), 403)
    ok(project.patch(reviewer.path, reviewer=False))
    assert refused(reviewer.get("review"), 403)
