import json
import math

import pytest

from tests.support.api import ok, refused

UNSTORABLE = ["a\0b", "\ud800"]
NEVER_VALID = [*UNSTORABLE, math.nan, math.inf, 10**400, -1e308, [[]], {"\ud800": {}}]

BODIES = [
    ("POST", "/projects", {"name": "a", "classes": ["a", "b"], "budget": 1, "strategy": "auto"}),
    ("PATCH", "", {"routing": "open", "seed": 1, "target_confidence": 0.5, "paused": False}),
    ("PATCH", "", {"lease_seconds": 5, "strategy_parts": {"classifier": "logistic"}}),
    ("POST", "items", {"items": [{"id": "a", "text": "", "features": {"n": 1}, "tags": ["t"]}]}),
    ("PATCH", "items/0", {"gold": "ham", "priority": 1}),
    ("POST", "annotators", {"name": "a", "price": 1, "max_tasks": 1, "excluded_tags": ["t"]}),
    ("POST", "answers", {"answers": [{"item_id": "0", "annotator": "a", "label": "ham"}]}),
    ("POST", "review", {"item_id": "0", "label": "ham"}),
    ("POST", "/tokens", {"name": "a"}),
]


def spoiled(body):
    """The body with each value in turn, and then each key, replaced by what is never valid."""
    if isinstance(body, dict):
        for key, value in body.items():
            yield from (body | {key: bad} for bad in spoiled(value))
        yield from (body | {key: 1} for key in UNSTORABLE)
    elif isinstance(body, list):
        yield from ([bad, *body[1:]] for bad in spoiled(body[0]))
    else:
        yield from NEVER_VALID


@pytest.mark.parametrize(("method", "path", "body"), BODIES)
def test_no_field_takes_what_a_database_could_not_store(project, method, path, body):
    for bad in spoiled(body):
        response = project.send(method, path, content=json.dumps(bad))
        assert response.status_code == 422, (bad, response.text)
        assert response.json()["detail"]
    assert project.send(method, path, json=body).is_success


@pytest.mark.parametrize(
    "amount", ["-0.01", "0.0000001", "NaN", "1e999999999", "1e-999999999", "1,5", "", True, 1e10]
)
def test_bad_money_is_refused(project, amount):
    assert refused(project.patch(budget=amount), 422, "budget")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", b'{"name": "\xff"}', b"[" * 100_000, b"1" * 5000],
    ids=["empty", "cut", "list", "null", "not UTF-8", "deep", "long number"],
)
def test_a_body_that_is_not_a_json_object_is_refused(manager, body):
    assert refused(manager.send("POST", "/tokens", content=body), 422, "body")


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded"])
def test_the_wrong_content_type_is_named(manager, kind):
    response = manager.send("POST", "/tokens", json={"name": "a"}, headers={"Content-Type": kind})
    assert refused(response, 422, "application/json")


def test_a_bad_id_in_the_path_is_refused(project):
    for path in ("/projects/x", "/projects/-1", f"/jobs/{2**63}", "items/a%00b"):
        assert refused(project.get(path), 422, "_id")
    for path in ("items/%ff", "items/%ed%a0%80", "items/%", "/jobs/0", "/nowhere"):
        assert refused(project.get(path), 404)


@pytest.mark.parametrize(
    ("items", "limit"),
    [
        ([{"id": "a"}] * 10_001, "10000"),
        ([{"id": "a" * 501}], "500"),
        ([{"id": "a", "text": "a" * 1_000_001}], "1000000"),
        ([{"id": "a", "features": {"f": "a" * 1_000_001}}], "1000000"),
        ([{"id": "a", "tags": ["t"] * 101}], "100"),
        ([{"id": "a", "features": {str(n): 1 for n in range(5001)}}], "5000"),
        ([{"id": str(n), "features": {str(n): 1}} for n in range(1, 5002)], "5,000"),
    ],
    ids=["batch", "id", "text", "category", "tags", "features", "feature names"],
)
def test_past_a_limit_is_413_with_the_limit(project, items, limit):
    assert refused(project.post("items", items=items), 413, limit)
    assert project.state("item_count") == (1,)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_its_limit_is_413_with_the_limit(manager, chunked):
    body = b'{"name": "a"}'.ljust(2**20 + 1)
    response = manager.send("POST", "/tokens", content=iter([body]) if chunked else body)
    assert refused(response, 413, "1 MiB")


def test_a_batch_may_be_larger_than_other_bodies(project):
    body = b'{"items": [{"id": "a"}]}'
    assert ok(project.send("POST", "items", content=body.ljust(2**21)), 201)["added"] == 1
    assert refused(project.send("POST", "items", content=body.ljust(2**26 + 1)), 413, "64 MiB")


def test_ordinary_slips_are_named(project):
    assert refused(project.get("export/labels", fromat="jsonl"), 422, "fromat: unknown query")
    assert refused(project.get("items", limit=1, offset=2), 422, "offset: unknown query")
    assert refused(project.get("retrain"), 405, "no route GET /api/v1/projects/")
    assert refused(project.get("/api/v1/projects"), 404, "no route GET /api/v1/api/v1/projects")
    assert refused(project.patch(classes=["a", "b"]), 422, "renamed and merged through")
