import csv
import socket
import subprocess
import sys
from decimal import Decimal

import httpx2
import pytest

from crowdwise.client import Client, CrowdwiseError
from crowdwise.client import transport as client_module
from crowdwise.schemas.annotators import AnnotatorCreate, AnnotatorUpdate
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.audits import AuditCreate
from crowdwise.schemas.common import MAX_BATCH
from crowdwise.schemas.items import Content, ItemCreate, ItemUpdate
from crowdwise.schemas.language_models import LanguageModel
from crowdwise.schemas.payouts import PayoutCreate
from crowdwise.schemas.projects import ProjectCreate, ProjectUpdate
from crowdwise.schemas.recruiting import Enrolment, JoinLinkCreate, JoinLinkUpdate
from crowdwise.schemas.webhooks import WebhookCreate
from tests.support.processes import wait_until
from tests.support.questions import SEVERITY, TOPICS, WHY


@pytest.fixture
def client(embedded_server):
    with Client(embedded_server.url, embedded_server.token) as client:
        yield client


@pytest.fixture
def project_id(client):
    settings = ProjectCreate(
        name="Mail", classes=["spam", "ham"], budget="1", routing="open", retrain_every=0
    )
    return client.create_project(settings).id


@pytest.fixture
def mocked():
    """A client whose replies come from a function, for what a sound server never does."""

    def connect(handler):
        client = Client("http://127.0.0.1", "token", retries=0)
        transport = httpx2.MockTransport(handler)
        client._http = httpx2.Client(base_url="http://127.0.0.1", transport=transport)
        return client

    return connect


def hire(client, project_id):
    invited = client.add_annotator(project_id, AnnotatorCreate(name="first", price="0.05"))
    return invited, client.with_token(invited.token)


def test_a_task_is_answered_paid_and_corrected(client, project_id):
    client.add_items(project_id, [ItemCreate(id="a", text="Win a cruise")])
    invited, annotator = hire(client, project_id)

    task = annotator.next_task(project_id).task
    answer = annotator.answer(task.id, "ham")
    annotator.correct_answer(answer.id, "spam")

    assert annotator.next_task(project_id).status == "done"
    assert annotator.get_me().earned == client.get_project(project_id).spent == Decimal("0.05")
    assert client.get_annotator(project_id, invited.id).answer_count == 1
    assert [entry.task_id for entry in client.list_ledger(project_id)] == [task.id]
    assert [record.state for record in client.list_tasks(project_id)] == ["answered"]
    assert [given.live for given in client.list_answers(project_id)] == [False, True]
    assert [row["label"] for row in client.answer_rows(project_id)] == ["spam"]


def test_several_questions_are_answered_decided_and_reported_by_name(client):
    settings = ProjectCreate(name="Tickets", questions=[SEVERITY, TOPICS, WHY], budget="1")
    project_id = client.create_project(settings).id
    client.add_items(project_id, [ItemCreate(id="a", gold={"severity": "2"})])
    _, annotator = hire(client, project_id)

    task = annotator.next_task(project_id).task
    answer = annotator.answer(task.id, {"severity": "2", "topics": [], "why": None})
    corrected = annotator.correct_answer(answer.id, {"severity": "2", "topics": ["bug"]})
    client.decide_item(project_id, "a", {"topics": ["login"]})
    client.add_class(project_id, "..", question="topics")
    client.remove_class(project_id, "..", question="topics")
    client.rename_class(project_id, "login", "access", question="topics")
    client.merge_classes(project_id, "billing", "bug", question="topics")

    assert corrected.values == {"severity": "2", "topics": ["bug"]}
    assert client.get_item(project_id, "a").gold_values == {"severity": "2", "topics": ["access"]}
    assert client.get_overview(project_id, question="topics").by_class == {"bug": 0, "access": 1}
    assert client.get_accuracy(project_id, question="topics").question == "topics"


def test_a_skipped_item_is_reviewed(client, project_id):
    client.add_items(project_id, [ItemCreate(id="a"), ItemCreate(id="b")])
    invited, annotator = hire(client, project_id)
    client.set_eligible_items(project_id, invited.id, ["b"])

    annotator.skip(annotator.next_task(project_id).task.id)

    assert [item.id for item in client.list_review_queue(project_id)] == ["b"]
    client.decide_item(project_id, "b", "ham")
    assert client.get_item(project_id, "b").source == "review"
    assert not client.set_eligible_items(project_id, invited.id, None).has_eligible_items


def test_a_recruit_labels_and_is_audited_and_paid(client, project_id, tmp_path):
    client.add_items(project_id, [ItemCreate(id="a"), ItemCreate(id="b")])
    terms = JoinLinkCreate(name="Study", price="0.1", places=1, max_tasks=1, completion_code="OK")
    link = client.add_join_link(project_id, terms)
    secret = link.url.partition("#")[2]
    assert client.read_offer(secret).prolific
    recruit = client.with_token(client.enrol(Enrolment(link=secret, participant_id="p1")).token)
    recruit.answer(recruit.next_task(project_id).task.id, "spam")
    client.update_join_link(project_id, link.id, JoinLinkUpdate(closed=True))
    assert [each.closed for each in client.list_join_links(project_id)] == [True]

    audit = client.draw_audit(project_id, AuditCreate())
    drawn = client.next_audit_item(project_id, audit.id).item
    assert client.answer_audit(project_id, audit.id, drawn.id, "ham").answered == 1
    assert client.close_audit(project_id, audit.id).result.accuracy.value == 0
    assert list(client.list_audits(project_id)) == [client.get_audit(project_id, audit.id)]

    client.wait_for_job(client.retrain(project_id).id)
    assert client.get_forecast(project_id, extra="0.5", target=0.6).curve[-1].extra == Decimal(
        "0.5"
    )
    payout = client.record_payout(project_id, PayoutCreate(reference="one"))
    client.export_prolific_bonuses(project_id, payout.id, tmp_path / "bonuses")
    assert (tmp_path / "bonuses").read_text() == "p1,0.10\n"


def test_the_embedded_trainer_asks_a_model_and_tells_a_webhook(client, project_id, new_endpoint):
    api, receiver = new_endpoint(), new_endpoint()
    webhook = client.add_webhook(project_id, WebhookCreate(url=receiver.url))
    client.wait_for_job(client.ping_webhook(project_id, webhook.id).id)
    llm = LanguageModel(base_url=api.url, model="tiny")
    client.add_annotator(project_id, AnnotatorCreate(name="model", price="0.01", llm=llm))

    client.add_items(project_id, [ItemCreate(id=str(n), text="Win") for n in range(5)])

    wait_until(lambda: len(receiver.received) == 2, "the end of the project")
    assert [row["model"] for row in client.answer_rows(project_id)] == ["tiny"] * 5
    assert [d.message["type"] for d in client.list_deliveries(project_id)] == [
        "ping",
        "project.done",
    ]
    client.remove_webhook(project_id, webhook.id)
    assert list(client.list_webhooks(project_id)) == []


def test_an_update_changes_only_what_was_set(client, project_id):
    client.update_project(project_id, ProjectUpdate(target_confidence=0.9))
    assert client.update_project(project_id, ProjectUpdate(budget="2")).target_confidence == 0.9
    client.update_project(project_id, ProjectUpdate(target_confidence=None))
    [project] = [project for project in client.list_projects() if project.id == project_id]
    assert (project.budget, project.target_confidence) == (2, None)


def test_an_annotator_is_paused_reinvited_and_removed(client, project_id):
    invited, annotator = hire(client, project_id)
    assert client.update_annotator(project_id, invited.id, AnnotatorUpdate(paused=True)).paused

    again = client.reissue_annotator_token(project_id, invited.id)

    assert client.with_token(again.token).get_me().id == invited.id
    with pytest.raises(CrowdwiseError) as refusal:
        annotator.get_me()
    assert refusal.value.status == 401
    client.remove_annotator(project_id, invited.id)
    assert [known.removed for known in client.list_annotators(project_id)] == [True]


def test_a_manager_token_works_until_revoked(client, project_id):
    issued = client.create_token("nightly")
    assert client.with_token(issued.token).get_project(project_id).name == "Mail"
    client.revoke_token(issued.id)
    assert {token.id: token for token in client.list_tokens()}[issued.id].revoked_at


def test_any_item_id_finds_its_own_item(client, project_id):
    ids = ["a/b", "/a", "a/", "a//b", "a", "50%", "%2F", "a?b#c", ".", "..", "../1", " é ", "a\nb"]
    client.add_items(project_id, [ItemCreate(id=item_id) for item_id in ids])
    assert [client.get_item(project_id, item_id).id for item_id in ids] == ids
    assert client.update_item(project_id, "..", ItemUpdate(priority=3)).priority == 3


def test_batches_and_pages_are_joined(client, project_id, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_BATCH", 3)
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    ids = [str(number) for number in range(7)]

    added = client.add_items(project_id, (ItemCreate(id=item_id) for item_id in [*ids, "0"]))

    assert (added.added, added.duplicates) == (7, 1)
    assert [item.id for item in client.list_items(project_id)] == ids


@pytest.mark.parametrize(
    ("count", "text"), [(MAX_BATCH + 1, None), (5, "é" * 1_000_000)], ids=["count", "size"]
)
def test_batches_keep_within_the_count_and_the_size(mocked, count, text):
    bodies = []

    def record(request):
        bodies.append(request.content)
        return httpx2.Response(201, json={"added": 0, "duplicates": 0})

    mocked(record).add_items(1, (ItemCreate(id=str(n), text=text) for n in range(count)))

    assert [body.count(b'"id"') for body in bodies] == [count - 1, 1]


def test_imported_answers_train_a_classifier(client, project_id):
    labels = {str(number): "spam" if number < 10 else "ham" for number in range(20)}
    client.add_items(project_id, [ItemCreate(id=n, features={"x": int(n)}) for n in labels])
    client.import_answers(
        project_id, [ImportedAnswer(item_id=n, annotator="vendor", label=labels[n]) for n in labels]
    )

    assert client.wait_for_job(client.retrain(project_id).id).state == "succeeded"

    new = [Content(features={"x": 1}), ItemCreate(id="new", features={"x": 18})]
    assert [guess.label for guess in client.predict(project_id, new)] == ["spam", "ham"]


def test_exports_keep_text_whole(client, project_id, tmp_path):
    text = "one\ntwo\u2028three\x85four"
    client.add_items(project_id, [ItemCreate(id="a", text=text, gold="ham")])
    client.import_answers(project_id, [ImportedAnswer(item_id="a", annotator="v", label="ham")])

    client.export_labels(project_id, tmp_path / "labels.csv")
    client.export_answers(project_id, tmp_path / "answers.jsonl")

    assert [row["text"] for row in client.label_rows(project_id)] == [text]
    with (tmp_path / "labels.csv").open(newline="", encoding="utf-8-sig") as file:
        assert [(row["label"], row["text"]) for row in csv.DictReader(file)] == [("ham", text)]
    assert (tmp_path / "answers.jsonl").read_text().startswith("{")


def test_entries_of_the_wrong_type_are_named(client, project_id):
    assert client.add_items(project_id, [{"id": "from a dict"}]).added == 1
    with pytest.raises(ValueError, match="instance of Content"):
        client.predict(project_id, ["just text"])


def test_a_broken_download_leaves_the_last_export(mocked, tmp_path):
    def chunks():
        yield b"id,label\n"
        raise httpx2.ReadError("connection reset")

    file = tmp_path / "labels.csv"
    file.write_text("the last export")
    with pytest.raises(CrowdwiseError, match="no complete reply"):
        mocked(lambda _: httpx2.Response(200, content=chunks())).export_labels(1, file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the last export"]


def test_a_refusal_carries_its_status_and_cause(client, project_id):
    with pytest.raises(CrowdwiseError) as refusal:
        client.add_items(project_id, [ItemCreate(id="a", gold="eggs")])
    assert refusal.value.status == 422
    assert "eggs" in refusal.value.detail


def test_an_unreachable_server_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(CrowdwiseError, match=f"cannot reach the server at {address}") as error:
            Client(f"http://{address}", "token", timeout=5).check_health()
    assert error.value.status is None


@pytest.mark.parametrize(
    ("status", "cause"), [(200, "is this a crowdwise server"), (502, r"Bad Gateway \(HTTP 502\)")]
)
def test_a_reply_from_something_else_is_explained(mocked, status, cause):
    with pytest.raises(CrowdwiseError, match=cause):
        mocked(lambda _: httpx2.Response(status, html="<h1>Hello</h1>")).get_project(1)


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("localhost:8000", "token", "must look like http://"),
        ("http://a.xn--b.c_", "token", "URL is invalid"),
        ("http://localhost", "", "token is empty"),
        ("http://localhost", "two\nlines", "not printable"),
    ],
)
def test_a_bad_url_or_token_is_refused_at_once(url, token, cause):
    with pytest.raises(CrowdwiseError, match=cause):
        Client(url, token)


@pytest.mark.parametrize(
    ("state", "limits", "cause"),
    [
        ("failed", {}, "retrain job 4 failed: out of memory"),
        ("queued", {"start_timeout": 0}, "no worker is running"),
        ("running", {"start_timeout": 0, "timeout": 0}, "still running"),
    ],
)
def test_waiting_for_a_job_ends_with_the_cause(mocked, state, limits, cause):
    job = {
        "id": 4,
        "project_id": 1,
        "kind": "retrain",
        "state": state,
        "progress": 0,
        "error": "out of memory",
        "created_at": "2027-01-01T00:00:00Z",
        "finished_at": None,
    }
    with pytest.raises(CrowdwiseError, match=cause):
        mocked(lambda _: httpx2.Response(200, json=job)).wait_for_job(4, **limits)


def test_closing_a_borrowed_client_leaves_the_connections_open(client, project_id):
    client.with_token("another").close()
    assert client.get_project(project_id).id == project_id


def test_importing_the_client_leaves_the_server_out():
    code = "import sys, crowdwise.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "numpy", "sqlalchemy", "fastapi", "celery"} & set(loaded)
