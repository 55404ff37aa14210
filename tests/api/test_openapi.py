import re

import pytest

from crowdwise.schemas.tasks import Done, TaskOffered, Wait
from tests.support.api import ok
from tests.support.teams import Account

LEFT_OUT = {"values", "labels", "gold_values", "fields", "messages", "candidates"}
LEFT_OUT |= {"audio_url", "text_format", "updated", "skipped"}


@pytest.fixture
def spec(http, server):
    return ok(http.get(f"{server.url}/openapi.json"))


def operations(spec):
    return {
        operation["operationId"]: (method, path, operation)
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
        if path.startswith("/api/v1")
    }


def signs_in(operation):
    return operation["tags"] == ["signing in"]


def takes_json(operation):
    return "application/json" in operation.get("requestBody", {}).get("content", {})


def shape(spec, part):
    schema = part["content"]["application/json"]["schema"]
    name = schema.get("$ref", "").rpartition("/")[2]
    return spec["components"]["schemas"].get(name, schema)


def test_every_route_documents_its_token_and_the_real_shape_of_its_errors(spec):
    for _, _, operation in operations(spec).values():
        assert operation.get("security") == (None if signs_in(operation) else [{"HTTPBearer": []}])
        errors = {status: r for status, r in operation["responses"].items() if status >= "400"}
        assert {"401", "422"} <= errors.keys()
        assert {shape(spec, response)["title"] for response in errors.values()} == {"Problem"}


def test_every_example_body_works_and_gets_the_documented_reply(spec, new_project):
    project = new_project(items=[{"id": "other", "priority": 9}])
    annotator = project.hire(name="first")
    ids = {"project_id": project.id, "annotator_id": annotator.id, "item_id": "mail/2"}
    ids |= {"task_id": annotator.take()["id"], "question_name": "label", "class_name": "newsletter"}
    ids["manager_id"] = Account(project, "admin", "manager-1").id
    with_bodies = {name: op for name, op in operations(spec).items() if takes_json(op[2])}
    with_bodies = {name: op for name, op in with_bodies.items() if not signs_in(op[2])}
    first = ["add_items", "answer_task", "correct_answer", "flag_task"]
    # An audit takes its items in the order drawn, so no fixed example can be the next one.
    del with_bodies["answer_audit"], with_bodies["answer_certificate"]
    # Its example needs a server with single sign-on.
    del with_bodies["set_annotator_sign_in"]
    # A second question changes the shapes of replies, so it comes last.
    with_bodies["add_question"] = with_bodies.pop("add_question")

    for name in [*first, *(name for name in with_bodies if name not in first)]:
        method, path, operation = with_bodies[name]
        caller = annotator if name in first[1:] else project
        [body] = shape(spec, operation["requestBody"])["examples"]
        response = caller.send(method, path.removeprefix("/api/v1").format(**ids), json=body)

        assert response.is_success or (name, response.status_code) == ("predict", 409), name
        documented = shape(spec, operation["responses"][str(response.status_code)])
        assert response.json().keys() == documented["properties"].keys() - LEFT_OUT, name
        if name == "answer_task":
            ids["task_id"] = annotator.take()["id"]
            ids["answer_id"] = response.json()["id"]
        if name == "correct_answer":
            ids["answer_id"] = response.json()["id"]
        if name == "start_certificate":
            ids["certificate_id"] = response.json()["id"]
        if name == "add_join_link":
            ids["link_id"] = response.json()["id"]


def test_the_examples_of_replies_are_valid(spec):
    for model in (TaskOffered, Wait, Done):
        [example] = spec["components"]["schemas"][model.__name__]["examples"]
        assert model.model_validate(example).model_dump(mode="json") == example


def test_every_route_is_in_the_reference(spec, pytestconfig):
    def bare(text):
        return re.sub(r"{[^}]*}", "{}", text)

    reference = bare((pytestconfig.rootpath / "docs/reference/api.md").read_text())
    for method, path, _ in operations(spec).values():
        short = bare(path).removeprefix("/api/v1").replace("/projects/{}", "P")
        assert f"`{method.upper()} {short}`" in reference
