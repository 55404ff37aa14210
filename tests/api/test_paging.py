from tests.support.api import ok, refused


def test_pages_join_up_to_the_whole_list(new_project):
    project = new_project(items=6)
    skipper = project.hire()
    for _ in range(3):
        ok(skipper.skip(skipper.take()))
        skipper.label()
        ok(project.post("/tokens", name="nightly"), 201)
        ok(project.patch(project.hire().path, paused=True))

    for path in ("items", "annotators", "answers", "tasks", "ledger", "review", "/tokens"):
        pages = [ok(project.get(path, limit=2))]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(ok(project.get(path, limit=2, cursor=cursor)))
        assert len(pages) > 1
        assert all(0 < len(page["results"]) <= 2 for page in pages)
        assert [entry for page in pages for entry in page["results"]] == project.listed(path)


def test_projects_are_paged_oldest_first(new_project):
    first, second, third = new_project(), new_project(), new_project()
    page = ok(first.get("/projects", cursor=first.id, limit=1))
    assert page == {"results": [ok(second.get())], "next_cursor": second.id}
    page = ok(first.get("/projects", cursor=second.id, limit=1))
    assert page == {"results": [ok(third.get())], "next_cursor": None}


def test_a_bad_window_is_refused(project):
    for query in ({"limit": 0}, {"limit": 1001}, {"cursor": -1}, {"cursor": 2**63}):
        assert refused(project.get("items", **query), 422, next(iter(query)))
