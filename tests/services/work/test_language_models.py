import threading
from datetime import timedelta
from email.utils import format_datetime

import httpx2
import pytest
from pydantic import ValidationError

from crowdwise.db import rows, tables
from crowdwise.jobs import chat
from crowdwise.settings import Settings
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.endpoints import completion
from tests.support.files import picture, restored, upload

KEY = "sk-a/secret=1"


def texts(count):
    return [{"id": str(n), "text": f"mail {n}"} for n in range(count)]


def status(project, model):
    return ok(project.get(model.path))


def test_a_model_labels_until_the_money_ends_and_is_marked_as_one(new_project, api):
    project = new_project(texts(9), budget="7.5", instructions="Be strict")
    ok(project.patch(class_descriptions={"ham": "Wanted mail"}))
    model = project.hire_model(api, parameters={"temperature": None, "seed": 1})

    project.run_jobs()

    assert len(api.received) == 7
    first = api.received[0]
    assert (first.path, first.json["seed"]) == ("/v1/chat/completions", 1)
    assert "temperature" not in first.json and "authorization" not in first.headers
    assert all(part in first.json["messages"][0]["content"] for part in ("strict", "Wanted mail"))
    assert {(a["model"], a["source"]) for a in project.export("answers")} == {("tiny", "annotator")}
    assert {row["source"] for row in project.export("labels") if row["label"]} == {"model"}
    assert ok(project.get("overview"))["free_labels"] == 0
    used = status(project, model)["llm"]
    assert (used["prompt_tokens"], used["completion_tokens"]) == (210, 14)
    check_books(project)

    ok(project.patch(budget="100"))
    project.run_jobs()
    project.add({"id": "new"})
    project.run_jobs()
    assert project.state("answer_count") == (10,)


def test_calls_overlap_up_to_the_limit_and_keep_to_a_quota(new_project, api):
    project, together, most = new_project(texts(20)), threading.Barrier(3), []

    def reply(_):
        most.append(float(project.state("reserved")[0]))
        if len(api.received) > 1:
            together.wait(30)
        return completion("ham")

    api.reply = reply
    ok(project.patch(project.hire_model(api, concurrency=3).path, max_tasks=7))
    project.run_jobs()

    assert (len(api.received), max(most)) == (7, 3)
    assert project.state("answer_count") == (7,)


def test_a_reply_that_is_no_class_is_charged_and_is_no_answer(new_project, api):
    project = new_project(texts(3))
    api.reply = lambda sent: completion("Not spam" if sent.item["text"] == "mail 1" else "Spam.")
    model = project.hire_model(api)

    project.run_jobs()

    assert len(api.received) == 3
    assert project.state("spent", "answer_count") == ("3.00", 2)
    assert project.item("1")["answers"] == []
    assert [item["id"] for item in project.listed("review")] == ["1"]
    shown = status(project, model)
    assert (shown["earned"], shown["llm"]["unusable_replies"]) == ("2.00", 1)
    check_books(project)

    copy = restored(project)
    assert copy.state("spent") == ("3.00",)
    assert [each["paused"] for each in copy.listed("annotators")] == [True]


@pytest.mark.parametrize(
    ("reply", "calls", "spent", "cause"),
    [
        ((500, b"out of \0memory"), 6, "0.00", "HTTP 500: out of memory"),
        ((200, b"<html>"), 6, "0.00", "no chat completion"),
        ((429, {}), 20, "0.00", "HTTP 429"),
        ((404, {"error": "no such model"}), 1, "0.00", "no such model"),
        ((401, {}), 1, "0.00", "no key is set"),
        ((400, {"error": "too long"}), 20, "0.00", "too long"),
        (completion("Eggs"), 10, "10.00", "not a class"),
    ],
)
def test_repeated_failure_pauses_it_visibly_until_it_is_resumed(
    new_project, api, reply, calls, spent, cause
):
    project = new_project(texts(12))
    api.reply = lambda _: reply
    model = project.hire_model(api)

    for _ in range(calls + 1):
        project.run_jobs(later=True)

    assert len(api.received) == calls
    assert status(project, model)["pause_reason"] == "model_failed"
    assert project.state("spent", "reserved") == (spent, "0.00")
    assert cause in project.state("warnings")[0][0]

    api.reply = lambda _: completion("ham")
    assert not ok(project.patch(model.path, paused=False))["paused"]
    project.run_jobs()
    assert project.state("answer_count") == (12,)
    assert project.state("warnings") == ([],)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_whatever_wakes_the_job(new_project, api, server, as_date):
    project, in_an_hour = new_project(texts(2)), tables.now() + timedelta(hours=1)
    wait = format_datetime(in_an_hour, usegmt=True) if as_date else "3600"
    api.reply = lambda _: (429, {}, ("Retry-After", wait))
    model = project.hire_model(api)

    project.run_jobs()
    project.add({"id": "new"})
    project.run_jobs()

    assert len(api.received) == 1
    with server.database.read() as db:
        retry_at = rows.load(db, tables.Annotator, model.id).retry_at
    assert abs(retry_at - in_an_hour) < timedelta(minutes=5)
    assert project.state("reserved", "warnings") == ("0.00", [])


def test_a_silent_endpoint_costs_nothing(new_project, api, monkeypatch):
    monkeypatch.setattr(chat, "CALL_SECONDS", 0.05)
    project, ended = new_project(texts(1)), threading.Event()
    api.reply = lambda _: ended.wait() and completion("ham")
    model = project.hire_model(api)

    project.run_jobs()
    ended.set()

    assert "no reply came" in status(project, model)["llm"]["fault"]
    assert project.state("spent", "reserved") == ("0.00", "0.00")


def test_a_call_under_way_when_the_model_is_removed_is_still_charged(new_project, api):
    project = new_project(texts(3))
    model = project.hire_model(api)
    api.reply = lambda _: ok(project.send("DELETE", model.path)) and completion("ham")

    project.run_jobs()

    assert project.state("spent", "answer_count") == ("1.00", 0)
    check_books(project)


def test_a_task_that_the_manager_leases_to_a_model_is_asked(new_project, api):
    project = new_project(texts(1))
    project.hire_model(api)
    task = project.take()

    project.run_jobs()

    assert [answer["task_id"] for answer in project.listed("answers")] == [task["id"]]


def test_a_model_is_no_person_and_leaves_people_their_places(new_project, api):
    project = new_project(texts(2), min_human_answers=1, max_answers_per_item=2)
    ok(project.patch(target_confidence=0.51))
    project.hire_model(api)
    project.hire_model(api, model="other")

    project.run_jobs()

    assert project.state("answer_count") == (2,)
    assert sorted(project.hire().work("ham")) == ["0", "1"]
    assert ok(project.get("agreement"))["all_items"]["item_count"] == 0


def test_two_models_do_not_outvote_a_person_before_any_retrain(new_project, api):
    project = new_project(texts(1))
    project.hire_model(api)
    project.hire_model(api, model="other")
    project.run_jobs()

    project.hire().label("ham")

    assert (project.item()["answer_count"], project.item()["label"]) == (3, "ham")


def test_an_uploaded_picture_goes_inside_the_call(new_project, api):
    project = new_project()
    digest = ok(upload(project, "pictures", picture()), 201)["digest"]
    project.add({"id": "spam/1", "picture": digest, "extra": {"truth": "hidden"}})
    project.hire_model(api)

    project.run_jobs()

    [sent] = api.received
    assert sent.json["messages"][1]["content"][1]["image_url"]["url"].startswith("data:image/png")
    assert b"spam/1" not in sent.body and b"hidden" not in sent.body


def test_the_key_goes_to_its_own_host_and_nowhere_else(new_project, new_endpoint, monkeypatch):
    ours, other = new_endpoint(), new_endpoint()
    monkeypatch.setenv("CROWDWISE_LLM_KEYS", f"{ours.name}={KEY}")
    project = new_project(texts(1))
    ours.reply = lambda _: (307, {"moved": KEY}, ("Location", f"{other.url}/chat/completions"))
    model = project.hire_model(ours)
    project.run_jobs()
    assert other.received == []

    project.hire_model(other)
    project.run_jobs()

    assert ours.received[0].headers["authorization"] == f"Bearer {KEY}"
    assert "authorization" not in other.received[0].headers
    assert status(project, model)["llm"]["fault"].endswith('{"moved": "[key]"}')


def test_a_key_is_not_sent_in_the_clear_unless_its_port_was_given(monkeypatch):
    monkeypatch.setenv("CROWDWISE_LLM_KEYS", "a.example=one, b.example:80=two")
    urls = ("https://a.example", "http://a.example", "https://a.example:8443", "http://b.example")
    assert [chat.key_for(httpx2.URL(url)) for url in urls] == ["one", None, None, "two"]

    monkeypatch.setenv("CROWDWISE_LLM_KEYS", KEY.replace("=", ""))
    with pytest.raises(ValidationError, match="HOST=KEY") as refusal:
        Settings()
    assert "secret" not in str(refusal.value)


def test_the_allow_list_holds_when_a_model_is_added_changed_or_called(project, api, monkeypatch):
    model = project.hire_model(api)
    monkeypatch.setenv("CROWDWISE_ENDPOINT_HOSTS", "models.example")
    llm = {"base_url": api.url, "model": "tiny"}

    assert refused(project.post("annotators", name="m", price=1, llm=llm), 422, "ENDPOINT_HOSTS")
    assert refused(project.patch(model.path, llm=llm), 422, "ENDPOINT_HOSTS")
    project.run_jobs()

    assert api.received == []
    assert "ENDPOINT_HOSTS" in status(project, model)["llm"]["fault"]


def test_only_loopback_is_allowed_by_default():
    assert Settings.model_fields["endpoint_hosts"].default == [
        "127.0.0.1:*",
        "localhost:*",
        "[::1]:*",
    ]


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "ftp://127.0.0.1", "http://u:p@127.0.0.1", "http://127.0.0.1/?key=1"]
)
def test_an_address_that_is_no_base_url_is_refused(project, url):
    llm = {"base_url": url, "model": "tiny"}
    assert refused(project.post("annotators", name="m", price=1, llm=llm), 422, "base_url")


def test_answers_never_pass_for_another_models(new_project, api):
    project = new_project(texts(1))
    model = project.hire_model(api)
    project.run_jobs()

    assert refused(project.patch(model.path, llm={"base_url": api.url, "model": "big"}), 409)
    assert refused(project.patch(model.path, llm=None), 409)
    moved = {"base_url": f"{api.url}2", "model": "tiny"}
    assert ok(project.patch(model.path, llm=moved))["llm"]["base_url"] == f"{api.url}2"
