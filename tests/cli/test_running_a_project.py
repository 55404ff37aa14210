"""Settings, audits and language models, by command."""

import pytest

from crowdwise.client import Client
from tests.support.endpoints import completion
from tests.support.processes import wait_until


@pytest.fixture
def client(embedded_server):
    with Client(embedded_server.url, embedded_server.token) as client:
        yield client


@pytest.fixture
def things(crowdwise, project, tmp_path):
    (tmp_path / "things.csv").write_text("id,text\n1,a rose\n2,a ruby\n3,a cherry\n")
    crowdwise("import", tmp_path / "things.csv", *project)
    return project


def test_a_project_is_set_up_from_files(crowdwise, client, tmp_path):
    classes, guide = tmp_path / "intents.csv", tmp_path / "guide.txt"
    classes.write_text("class,description\n" + "".join(f"c{n},About {n}\n" for n in range(77)))
    guide.write_bytes("Read it.\r\nAll of the café's.\r\n".encode("utf-8-sig"))

    printed = crowdwise(
        *("create", "Bank", "--budget", "9", "--classes-from", classes, "-c", "other"),
        *("--instructions-from", guide, "--target-confidence", "0.95"),
        *("--set", "max_answers_per_item=3", "--set", "currency=840"),
    )

    made = client.get_project(int(printed))
    assert (len(made.classes), made.class_descriptions["c76"]) == (78, "About 76")
    assert (made.instructions, made.currency) == ("Read it.\nAll of the café's.", "840")
    assert (made.target_confidence, made.max_answers_per_item) == (0.95, 3)
    assert "--classes-from" in crowdwise("create", "Bank", "--budget", "9", succeeds=False)


def test_settings_change_only_what_is_given(crowdwise, project, tmp_path):
    for name in ("red", "blue"):
        (tmp_path / "d.csv").write_text(f"class,description\n{name},Very {name}\n")
        crowdwise("settings", *project, "--descriptions-from", tmp_path / "d.csv")
    crowdwise(
        "settings", *project, "--target-confidence", "0.9", "--instructions", "a=b", "--pause"
    )
    assert "target_confidence=0.9\n" in crowdwise("settings", *project, "--budget", "7")

    shown = crowdwise("settings", *project, "--set", "target_confidence=null").splitlines()

    expected = {'budget="7.00"', 'instructions="a=b"', "paused=true", "target_confidence=null"}
    assert expected <= set(shown)
    assert 'class_descriptions={"red": "Very red", "blue": "Very blue"}' in shown
    assert "bugdet" in crowdwise("settings", *project, "--set", "bugdet=1", succeeds=False)


def test_an_audit_is_judged_in_two_sittings(crowdwise, things, tmp_path):
    (tmp_path / "said.csv").write_text("item,annotator,label\n1,a,red\n2,a,red\n3,a,red\n")
    crowdwise("import", tmp_path / "said.csv", *things)
    crowdwise("retrain", *things)
    audit = crowdwise("audit", "draw", *things).strip()

    stopped = crowdwise("audit", "judge", audit, *things, typed="rde\nRed\n", succeeds=False)
    assert "'rde' is not a class" in stopped
    assert "open, 1 of 3 judged" in crowdwise("audit", "list", *things)
    crowdwise("audit", "judge", audit, *things, typed="red\nblue\n")

    shown = crowdwise("audit", "show", audit, *things)
    assert "Accuracy when drawn: 66.7%" in shown
    assert "had 'red', and was judged 'blue'" in shown


def test_accuracy_is_told_with_the_next_step(crowdwise, things, tmp_path):
    (tmp_path / "said.csv").write_text("item,annotator,label\n1,a,red\n2,a,red\n3,a,red\n")
    crowdwise("import", tmp_path / "said.csv", *things)
    crowdwise("invite", "Ann", "--price", "1", *things)
    crowdwise("retrain", *things)
    for command in (["accuracy"], ["export", "labels", tmp_path / "labels.csv"]):
        told = crowdwise(*command, *things)
        assert "Unchecked" in told and "crowdwise audit draw" in told

    audit = crowdwise("audit", "draw", *things).strip()
    crowdwise("audit", "judge", audit, *things, typed="red\nred\nblue\n")

    told = crowdwise("forecast", *things, "--extra", "2", "--target", "0.999")
    assert "about 66.7%" in told and "Checked on 3 random items" in told
    assert "After 2.00 more: about" in told and "99.9%: out of reach" in told


def test_a_paid_audit_holds_money_until_it_is_closed(crowdwise, client, things):
    crowdwise("invite", "Ann", "--price", "1", *things)
    audit = crowdwise("audit", "draw", *things, "--auditor", "Ann", "--size", "2").strip()
    assert client.get_project(int(things[1])).reserved == 2

    assert "finished, 0 of 2" in crowdwise("audit", "close", audit, *things)
    assert client.get_project(int(things[1])).reserved == 0


def test_a_language_model_is_added_changed_and_paused(crowdwise, things, new_endpoint):
    endpoint = new_endpoint()
    endpoint.reply = lambda request: completion("red")
    crowdwise("settings", *things, "--pause")
    crowdwise(
        *("language-model", "add", "small", *things, "--price", "0.01", "--model", "tiny"),
        *("--base-url", endpoint.url, "--parameter", "temperature=null"),
    )
    crowdwise("language-model", "change", "small", *things, "--parameter", "seed=7")
    crowdwise("settings", *things, "--resume")

    wait_until(lambda: "3 answer(s)" in crowdwise("annotators", *things), "the model's answers")

    assert crowdwise("annotators", *things).startswith("'small'\t0.01 each\t3 answer(s)")
    sent = endpoint.received[0].json
    assert (sent["model"], sent["seed"], "temperature" in sent) == ("tiny", 7, False)
    assert "paused (manager)" in crowdwise("pause", "small", *things)
    assert "paused" not in crowdwise("pause", "small", "--undo", *things)


def test_a_language_model_is_tried_and_priced_by_the_token(crowdwise, client, things, new_endpoint):
    endpoint = new_endpoint()
    endpoint.reply = lambda request: completion("red")
    model = (*things, "--model", "tiny", "--base-url", endpoint.url)
    prices = ("--prompt-price", "2", "--completion-price", "10")

    lines = crowdwise("language-model", "try", *model, *prices).splitlines()
    assert sorted(lines[:3])[0] == "'1'\t'red'\tsaid 'red'\t30 + 2 tokens\t0.00008"
    assert lines[3] == "That cost 0.00024. Nothing is saved."
    assert lines[4] == "At that rate, asking about every item would cost 0.00024."
    endpoint.reply = lambda request: (404, b"No such model")
    assert "No such model" in crowdwise("language-model", "try", *model, *prices, succeeds=False)

    crowdwise("settings", *things, "--pause")
    crowdwise("language-model", "add", "small", *model, *prices, "--parameter", 'stop=["."]')
    crowdwise("language-model", "change", "small", *things, "--prompt-price", "3")
    [added] = client.list_annotators(int(things[1]))
    assert (added.llm.prompt_price, added.llm.completion_price) == (3, 10)
    assert added.llm.all_parameters == {"stop": ["."]}


def test_a_webhook_is_added_tested_and_removed(crowdwise, client, project, new_endpoint):
    receiver = new_endpoint()
    receiver.reply = lambda _: (410, b"")
    secret = crowdwise("webhook", "add", receiver.url, *project, "--event", "project.done")
    [webhook] = client.list_webhooks(int(project[1]))

    crowdwise("webhook", "ping", webhook.id, *project)
    wait_until(lambda: "HTTP 410" in crowdwise("webhook", "deliveries", *project), "the test")

    assert secret.startswith("whsec_")
    assert crowdwise("webhook", "list", *project).endswith("project.done\tdisabled by a 410\n")
    crowdwise("webhook", "remove", webhook.id, *project)
    assert crowdwise("webhook", "list", *project) == ""


def test_pay_is_set_by_the_hour_and_back(crowdwise, things):
    crowdwise("invite", "Ann", "--hourly-rate", "24", *things)
    assert "0.10 each" in crowdwise("annotators", *things)
    crowdwise("set-pay", "Ann", "--max-seconds", "30", *things)
    assert "paid 24.00 an hour" in crowdwise("annotators", *things)

    crowdwise("set-pay", "Ann", "--price", "0", *things)
    listed = crowdwise("annotators", *things)
    assert "0.00 each" in listed
    assert "an hour" not in listed
