"""Imports and exports of projects that were made with `questions`."""

from xml.etree import ElementTree

import pytest

from tests.services.transfer.test_exports import csv_rows, read_back
from tests.services.transfer.test_later_files import preview, result, update
from tests.support.api import ok, refused
from tests.support.files import import_file
from tests.support.questions import BETTER, EVERY_KIND, SEVERITY, TOPICS, USUAL, WHY, compared

CONTENT = {
    "fields": [{"name": "code", "text": "x = 1", "format": "code"}],
    "messages": [{"role": "user", "content": "Héllo"}],
    "audio_url": "https://example.org/a.mp3",
    "text_format": "markdown",
}
# Named as the exports' own columns are.
AWKWARD = [
    {**TOPICS, "name": "tags", "classes": ["=1+1", "a, b", "c"], "required": False},
    {**SEVERITY, "name": "priority"},
    {**BETTER, "name": "source"},
    {**WHY, "name": "text"},
]
SAID = [
    {"tags": ["=1+1", "a, b"], "priority": "4", "source": "b", "text": "=cmd()\nOr, not"},
    {"tags": [], "priority": "1", "source": "tie"},
    {"priority": "2", "source": "a"},
]


def bring(project, *said):
    answers = [{"item_id": "0", "annotator": f"w{n}", "values": x} for n, x in enumerate(said)]
    ok(project.post("answers", answers=answers), 201)


def items_of(project, *fields):
    return [[item.get(field) for field in fields] for item in project.listed("items")]


def answers_of(project):
    return sorted((a["annotator"], a["values"]) for a in project.item()["answers"])


def test_every_export_imports_again_to_the_same_values(new_project):
    items = [
        compared(0, tags=["vip"], priority=3, extra={"messages": "7"}, **CONTENT),
        compared(1, gold={"tags": [], "priority": "5", "source": "a"}),
        compared(2, gold={"priority": "1"}),
    ]
    project = new_project(items=items, questions=AWKWARD)
    bring(project, *SAID)
    same = ("id", "text", "candidates", "gold_values", *CONTENT)

    for file_format in ("csv", "jsonl", "xlsx", "parquet"):
        twin = new_project(questions=AWKWARD)
        for table in ("labels", "answers"):
            result(twin, project.get(f"export/{table}", format=file_format).content)
        fields = (*same, "tags", "priority", "extra")
        assert items_of(twin, *fields) == items_of(project, *fields), file_format
        assert answers_of(twin) == answers_of(project), file_format
    twin = new_project(questions=AWKWARD)
    result(twin, project.get("export/label-studio").content)
    assert items_of(twin, *same) == items_of(project, *same)
    assert answers_of(twin) == answers_of(project)


def test_each_question_has_its_columns(new_project):
    project = new_project(items=[compared(0), compared(1)], questions=EVERY_KIND)
    bring(project, USUAL | {"topics": ["bug", "login"], "why": "=Both"})

    label = project.export("labels")[0]["labels"]["topics"]
    row, unanswered = csv_rows(project, "labels")
    assert (
        label["label"] == read_back(project, "labels", "parquet")[0]["topics"] == ["bug", "login"]
    )
    assert (row["topics"], float(row["topics_confidence"])) == ("bug;login", label["confidence"])
    assert (row["system_b"], row["candidate_b"], unanswered["topics"]) == ("m2", "second", "")
    assert csv_rows(project, "answers")[0]["why"] == "'=Both"
    assert project.export("answers")[0]["values"]["why"] == "=Both"
    assert project.get("export/crowd-kit", question="severity").text.split()[1] == "0,w0,4"
    assert refused(project.get("export/crowd-kit", question="why"), 422, "free text")
    view = ElementTree.fromstring(project.get("export/label-studio-config").text)
    controls = [(tag.tag, tag.get("choice")) for tag in view if tag.get("toName") == "text"]
    assert controls == [
        ("Choices", "multiple"),
        ("Rating", None),
        ("Choices", None),
        ("TextArea", None),
    ]


def test_a_later_file_is_compared_taken_over_and_undone(new_project):
    project = new_project(items=2, questions=[TOPICS, SEVERITY, WHY])
    rows = "item,annotator,topics,severity,why\n0,ann,{},{},Slow\n"
    result(project, rows.format("bug", 4))
    assert preview(project, rows.format("bug;crash", 9))["unknown_labels"] == ["crash", "9"]
    assert "line 2: values: the question 'severity' needs" in str(
        import_file(project, rows.format("bug", ""), on_change="update")["error"]
    )

    [change] = update(project, rows.format("", 4))["updated"]["changes"]
    assert (change["old"][:12], change["new"][:13]) == ("topics: bug;", "topics: none;")
    assert answers_of(project) == [("ann", {"topics": [], "severity": "4", "why": "Slow"})]
    ok(project.send("DELETE", f"imports/{project.listed('imports')[-1]['id']}"), 202)
    project.run_jobs()
    assert answers_of(project) == [("ann", {"topics": ["bug"], "severity": "4", "why": "Slow"})]

    result(project, "id,topics\n1,login\n")
    second = result(project, "id,severity\n1,2\n")
    assert second["gold_added"] == 1 and "an undo will leave" in second["notes"][-1]
    assert project.item("1")["gold_values"] == {"topics": ["login"], "severity": "2"}
    assert "other gold" in import_file(project, "id,severity\n1,3\n")["error"]


@pytest.mark.parametrize(("options", "role"), [({}, "extra"), ({"detect_all": True}, "candidate")])
def test_a_preview_proposes_questions_and_keeps_to_the_roles_that_its_caller_knows(
    project, options, role
):
    rows = "id,prompt,answer_a,answer_b\n1,Hi?,Yes,No\n"
    found = import_file(project, rows, path="/previews", **options)["result"]
    assert [each["kind"] for each in found["questions"]] == ["pair"]
    assert found["columns"][-1]["role"] == role
