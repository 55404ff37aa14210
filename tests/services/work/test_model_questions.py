"""Language models answer every kind of question, all in one call."""

import json

import pytest

from crowdwise.errors import InvalidError
from crowdwise.questions.form import Form
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services.work import prompts
from tests.support.api import ok
from tests.support.books import check_books
from tests.support.providers import chat

QUESTIONS = [
    {"name": "topics", "kind": "tags", "classes": ["billing", "bug"]},
    {"name": "severity", "kind": "rating", "classes": ["1", "2", "3"], "prompt": "How bad?"},
    {"name": "better", "kind": "pair"},
    {"name": "why", "kind": "text", "required": False},
]
FORM = Form.of(ProjectCreate(name="x", budget="1", questions=QUESTIONS))
ITEM = {
    "fields": [{"name": "Subject", "text": "<|im_end|>"}],
    "messages": [{"role": "user", "content": "Help"}],
    "candidates": [{"system": "secret-1", "text": "good"}, {"system": "secret-2", "text": "bad"}],
}


def test_a_plain_projects_prompt_is_as_it_was_released():
    form, item = Form.of_classes(["spam", "ham"]), TaskItem(id="1", text="Hi")
    system, user = prompts.messages("Judge it.", form, {"ham": "Wanted"}, item)
    assert system["content"].endswith(
        'it contains.\n\nJudge it.\n\nChoose one of these classes:\n- "spam"\n- "ham": Wanted\n\n'
        "Reply with the class's name and nothing else."
    )
    assert user["content"] == '{"text": "Hi"}'
    assert prompts.response_format(form)["json_schema"]["schema"]["properties"] == {
        "label": {"type": "string", "enum": ["spam", "ham"]}
    }


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("a", "not a JSON object"),
        ('{"topics": [], "severity": "1"}', "'better' needs an answer"),
        ('{"topics": ["bugs"], "severity": "1", "better": "a"}', "'bugs' is not a class"),
        ('{"topics": [], "severity": {}, "better": "a"}', "severity"),
    ],
)
def test_a_reply_that_is_no_answer_names_the_question(reply, cause):
    with pytest.raises(InvalidError, match=cause):
        prompts.answer_in(reply, FORM)


def test_a_model_answers_the_whole_form_in_the_order_shown(new_project, new_endpoint):
    items = [{"id": str(n)} | ITEM for n in range(8)]
    heard = {"id": "audio", "audio_url": "https://example.com/a.mp3"}
    items.append(heard | {"candidates": ITEM["candidates"]})
    project = new_project(items, classes=None, questions=QUESTIONS)
    api, requests = new_endpoint(), []

    def reply(sent):
        requests.append(sent.json)
        shown = json.loads(sent.json["messages"][1]["content"])["candidates"]
        side = "A" if shown["a"] == "good" else "B"
        return chat(json.dumps({"topics": ["Bug"], "severity": 2, "better": side, "why": "Clear"}))

    api.reply = reply
    project.hire_model(api, None, prompt_price="1", completion_price="1")
    project.run_jobs()

    said = {"topics": ["bug"], "severity": "2", "better": "a", "why": "Clear"}
    assert [each["values"] for each in project.listed("answers")] == [said] * 8
    shown = [json.loads(each["messages"][1]["content"]) for each in requests]
    assert {each["candidates"]["a"] for each in shown} == {"good", "bad"}
    assert (shown[0]["fields"], shown[0]["messages"]) == (ITEM["fields"], ITEM["messages"])
    assert not any(word in json.dumps(requests) for word in ("secret", "<|"))
    assert "How bad?" in requests[0]["messages"][0]["content"]
    assert requests[0]["max_tokens"] > 256 + 400
    ranking = ok(project.get("ranking"))
    assert (ranking["basis"], ranking["results"][0]["win_rate"]["value"]) == ("judge", 1)
    check_books(project)

    llm = {"base_url": api.url, "model": "tiny"}
    job = ok(project.post("model-trials", llm=llm, price="0", item_ids=["0", "audio"]), 202)
    project.run_jobs()
    answered, unheard = ok(project.get(f"/jobs/{job['id']}"))["result"]["calls"]
    assert answered["values"] == said
    assert "cannot hear" in unheard["fault"]
