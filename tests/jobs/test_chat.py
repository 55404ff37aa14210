"""Language models' endpoints, as their providers run them."""

import base64
import io
from itertools import count

import pytest
from PIL import Image

from tests.support import providers
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.files import picture, upload
from tests.support.processes import wait_until
from tests.support.providers import MODERATED, chat, error


def texts(number):
    return [{"id": str(n), "text": f"mail {n}"} for n in range(number)]


def status(project, model):
    return ok(project.get(model.path))


def work_through(project, rounds=1):
    for _ in range(rounds):
        project.run_jobs(later=True)
    return project.state("answer_count")[0]


@pytest.mark.parametrize(
    ("provider", "failed_calls", "spent", "adjustments"),
    [
        (
            providers.openai_reasoning,
            2,
            "5.00",
            {"max_tokens": None, "max_completion_tokens": 4096, "temperature": None},
        ),
        (providers.anthropic, 1, "5.00", {"temperature": None}),
        (providers.terse, 1, "5.00", {"response_format": None, "logprobs": None}),
        (providers.local_thinker, 1, "6.00", {"max_tokens": 4096}),
        (
            lambda sent: chat("" if "response_format" in sent.json else "ham"),
            1,
            "6.00",
            {"response_format": None},
        ),
    ],
)
def test_the_default_request_is_suited_to_the_model_once(
    new_project, api, provider, failed_calls, spent, adjustments
):
    project = new_project(texts(5))
    api.reply = provider
    model = project.hire_model(api)

    assert work_through(project) == 5
    assert len(api.received) == 5 + failed_calls
    assert project.state("spent", "warnings") == (spent, [])
    assert status(project, model)["llm"]["adjustments"] == adjustments
    check_books(project)


def test_a_managers_own_limit_replaces_ours_and_a_403_for_logprobs_is_no_bad_key(new_project, api):
    project = new_project(texts(2))
    api.reply = providers.openai_reasoning
    project.hire_model(api, parameters={"max_completion_tokens": 1000})

    assert work_through(project) == 2
    assert api.received[-1].json["max_completion_tokens"] == 1000


def test_a_refused_parameter_of_the_managers_pauses_at_once_and_costs_no_item(new_project, api):
    project = new_project(texts(12))
    api.reply = providers.anthropic
    model = project.hire_model(api, parameters={"temperature": 0.2})

    assert (work_through(project), len(api.received)) == (0, 1)
    assert "`temperature` is deprecated" in project.state("warnings")[0][0]

    ok(project.patch(model.path, llm={"base_url": api.url, "model": "tiny"}, paused=False))
    assert work_through(project) == 12


@pytest.mark.parametrize("number", [3, 12])
@pytest.mark.parametrize("failure", [error(400, "Bad request"), chat("No idea")])
def test_items_come_back_after_a_fault_that_proved_to_be_the_set_ups(
    new_project, api, failure, number
):
    project = new_project(texts(number))
    api.reply = lambda _: failure
    model = project.hire_model(api)
    work_through(project)
    assert status(project, model)["pause_reason"] == "model_failed"

    api.reply = lambda _: chat("ham")
    ok(project.patch(model.path, paused=False))

    assert work_through(project) == number
    assert status(project, model)["llm"]["adjustments"] == {}
    check_books(project)


def test_a_run_of_bad_items_pauses_only_once(new_project, api):
    bad = [{"id": f"bad {n}", "text": "bad", "priority": 1} for n in range(10)]
    project = new_project(texts(2) + bad)
    api.reply = lambda sent: error(400, "No") if sent.item["text"] == "bad" else chat("ham")
    model = project.hire_model(api)
    assert work_through(project) == 0

    ok(project.patch(model.path, paused=False))

    assert work_through(project) == 2
    assert not status(project, model)["paused"]


def test_new_parameters_give_back_every_item_and_other_changes_none(new_project, api):
    project = new_project([*texts(2), {"id": "long", "text": "long", "priority": 1}])
    too_long = error(400, "Too many tokens", code="context_length_exceeded")
    api.reply = lambda s: (
        too_long if s.item["text"] == "long" and "top_k" not in s.json else chat("ham")
    )
    model, llm = project.hire_model(api), {"base_url": api.url, "model": "tiny"}
    work_through(project)

    ok(project.patch(model.path, llm=llm | {"concurrency": 2}))
    assert (work_through(project), len(api.received)) == (2, 3)
    ok(project.patch(model.path, llm=llm | {"parameters": {"top_k": 1}}))
    assert work_through(project) == 3


@pytest.mark.parametrize(
    "refusal",
    [
        MODERATED,
        (200, MODERATED[1]),
        error(400, "request (1583 tokens) exceeds the available context size (1024 tokens)"),
        error(400, "The response was filtered", code="content_filter", param="prompt"),
        error(400, "'max_tokens' is too large. This model's maximum context length is 4096"),
        error(429, "Request too large for the model on tokens per min", code="rate_limit_exceeded"),
    ],
)
def test_items_that_the_provider_refuses_are_passed_over(new_project, api, refusal):
    bad = [{"id": f"bad {n}", "text": "bad", "priority": 1} for n in range(11)]
    project = new_project(texts(2) + bad)
    api.reply = lambda sent: refusal if sent.item["text"] == "bad" else chat("ham")
    model = project.hire_model(api)

    assert (work_through(project), len(api.received)) == (2, 13)
    assert ok(project.get(f"{model.path}/report"))["skipped_count"] == 11
    assert project.state("spent", "warnings") == ("2.00", [])


def test_an_item_that_always_breaks_the_server_does_not_stop_the_rest(new_project, api):
    project = new_project([*texts(2), {"id": "bad", "text": "bad", "priority": 1}])
    api.reply = lambda sent: (500, b"") if sent.item["text"] == "bad" else chat("ham")
    project.hire_model(api)

    assert (work_through(project, 6), len(api.received)) == (2, 7)
    assert project.state("warnings") == ([],)


@pytest.mark.parametrize(
    ("reply", "paused", "cause"),
    [
        (error(429, "You exceeded your quota", code="insufficient_quota"), True, "your quota"),
        (error(400, "Your credit balance is too low"), True, "credit balance"),
        ((400, [{"error": {"code": 400, "message": "API key not valid"}}]), True, "400: API key"),
        (error(400, "tiny is not a valid model ID", code=400), True, "not a valid model"),
        ((200, {"error": {"code": 402, "message": "Add credits"}}), True, "error: Add credits"),
        ((200, {"error": {"code": 502, "message": "Upstream is down"}}), False, "Upstream is down"),
        ((200, {"choices": [{"message": {}, "error": {"message": "Lost"}}]}), False, "error: Lost"),
        (error(429, "You exceeded your quota; check your billing details"), False, "429"),
        (error(502, "Provider error", metadata={"raw": "Overloaded"}), False, "error: Overloaded"),
    ],
)
def test_an_error_of_the_account_or_the_endpoint_is_told_and_bars_no_item(
    new_project, api, reply, paused, cause
):
    project = new_project(texts(1))
    api.reply = lambda _: reply
    model = project.hire_model(api)

    project.run_jobs()

    shown = status(project, model)
    assert (shown["paused"], project.state("spent")) == (paused, ("0.00",))
    assert cause in shown["llm"]["fault"]
    assert {task["state"] for task in project.listed("tasks")} == {"cancelled"}


@pytest.mark.parametrize(
    ("reply", "calls", "cause"),
    [
        (chat(None, "length", reasoning_content="Hm"), 3, "its 300 tokens before it named a class"),
        (chat(None, refusal="I cannot help"), 4, "the model refused: I cannot help"),
        (chat(None, "content_filter"), 4, "content filter"),
    ],
)
def test_an_empty_reply_is_explained(new_project, api, reply, calls, cause):
    project = new_project(texts(4))
    api.reply = lambda _: reply
    project.hire_model(api, parameters={"max_tokens": 300})

    work_through(project)

    assert len(api.received) == calls
    assert cause in project.state("warnings")[0][0]


def test_the_cause_of_a_pause_outlasts_a_call_that_was_under_way(new_project, api):
    project, turns = new_project(texts(3)), count()
    model = project.hire_model(api)

    def reply(_):
        if (turn := next(turns)) == 2:
            wait_until(lambda: status(project, model)["paused"], "the pause")
        return error(402, "Add credits") if turn == 1 else chat("ham")

    api.reply = reply

    assert work_through(project) == 2
    assert project.state("warnings")[0][0].endswith("Add credits")


def test_no_part_of_a_key_is_quoted(new_project, api, monkeypatch):
    monkeypatch.setenv("CROWDWISE_LLM_KEYS", f"{api.name}=sk-abcdefghijklmnopqrstuvwxyz")
    project = new_project(texts(1))
    api.reply = lambda _: error(403, "Key sk-ab***wxyz may not use this model")
    model = project.hire_model(api)

    project.run_jobs()

    assert status(project, model)["llm"]["fault"].endswith("403: Key [key] may not use this model")


SPLIT = [('{"label":"', 0.1), (b"caf\xc3", 0.8), (b"\xa9", 0.5), ('"}', 0.1), ("<eos>", 0.1)]


@pytest.mark.parametrize(
    ("reply", "probability"),
    [
        (chat('{"label":"café"}', logprobs=SPLIT), 0.4),
        (chat("café", logprobs=[("ca", 0.7), ("fé", 1)]), 0.7),
        (chat("café", logprobs=[("Hm", 1), ("</think>", 1), ("café", 1)]), None),
        (chat([{"type": "thinking", "thinking": []}, {"type": "text", "text": "café"}]), None),
        ((200, {"choices": [{"message": {"content": "café"}, "logprobs": {"content": 1}}]}), None),
    ],
)
def test_structured_output_is_asked_for_and_the_classs_probability_kept(
    new_project, api, reply, probability
):
    project = new_project(texts(1), classes=["café", "tea"])
    api.reply = lambda _: reply
    project.hire_model(api)

    project.run_jobs()

    asked = api.received[0].json["response_format"]["json_schema"]
    assert asked["schema"]["properties"]["label"]["enum"] == ["café", "tea"]
    [answer] = project.listed("answers")
    assert (answer["label"], answer["probability"]) == ("café", probability)


def test_parameters_may_be_any_json_and_earlier_clients_see_the_plain_ones(new_project, api):
    project = new_project(texts(1))
    parameters = {"reasoning": {"effort": "low"}, "stop": ["\n"], "grammar": "x" * 300}
    model = project.hire_model(api, parameters=parameters)

    project.run_jobs()

    assert parameters.items() <= api.received[0].json.items()
    shown = status(project, model)["llm"]
    assert (shown["all_parameters"], list(shown["parameters"])) == (parameters, ["grammar"])


@pytest.mark.parametrize("value", [[float("nan")], {"a": "\0"}, ["\ud83d"], "x" * 60_000])
def test_parameters_that_cannot_be_stored_are_refused(project, api, value):
    llm = {"base_url": api.url, "model": "tiny", "parameters": {"odd": value}}
    assert refused(project.post("annotators", name="m", price=1, llm=llm), 422)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_azures_address_keeps_its_query_and_gets_its_own_header(new_project, api, monkeypatch, end):
    monkeypatch.setenv("CROWDWISE_LLM_KEYS", f"{api.name}=secret")
    project, path = new_project(texts(1)), "/openai/deployments/my%20model"
    project.hire_model(api, base_url=f"http://{api.name}{path}{end}?api-version=2024-10-21")

    project.run_jobs()

    [sent] = api.received
    assert sent.path == f"{path}/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == "secret"


def test_a_key_in_the_address_is_refused(project, api):
    llm = {"base_url": f"{api.url}?api-key=secret", "model": "tiny"}
    assert refused(project.post("annotators", name="m", price=1, llm=llm), 422, "LLM_KEYS")


def seen(sent):
    url = sent.json["messages"][1]["content"][1]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


@pytest.mark.parametrize("kind", ["GIF", "BMP", "AVIF", "WEBP", "JPEG"])
def test_any_picture_goes_in_a_format_and_size_that_every_endpoint_takes(new_project, api, kind):
    project = new_project()
    digest = ok(upload(project, "pictures", picture("red", kind, (4096, 8))), 201)["digest"]
    project.add({"id": "1", "picture": digest})
    api.reply = providers.ollama
    project.hire_model(api)

    assert work_through(project) == 1
    assert seen(api.received[0]).size == (2048, 4)
    assert seen(api.received[0]).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=5)


def test_a_linked_picture_is_fetched_once_its_host_is_allowed(
    new_project, api, new_endpoint, monkeypatch
):
    host = new_endpoint()
    host.reply = lambda _: (200, picture("red", "GIF"))
    project = new_project([{"id": str(n), "image_url": f"{host.url}/{n}.gif"} for n in range(2)])
    api.reply = providers.ollama
    model = project.hire_model(api)

    assert (work_through(project), host.received) == (0, [])
    assert "is not in CROWDWISE_PICTURE_HOSTS" in project.state("warnings")[0][0]

    monkeypatch.setenv("CROWDWISE_PICTURE_HOSTS", host.name)
    ok(project.patch(model.path, paused=False))
    assert work_through(project) == 2
