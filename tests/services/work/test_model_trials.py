from crowdwise.db import tables
from tests.support import providers
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.files import restored
from tests.support.providers import chat, error

ITEMS = [{"id": str(n), "text": f"mail {n}", "gold": "spam" if n == 4 else None} for n in range(6)]


def start(project, api, llm=(), **body):
    return project.post(
        "model-trials", llm={"base_url": api.url, "model": "tiny", **dict(llm)}, **body
    )


def trial(project, api, llm=(), **body):
    job = ok(start(project, api, llm, **body), 202)
    project.run_jobs()
    return ok(project.get(f"/jobs/{job['id']}"))["result"]


def test_three_replies_and_their_cost_are_shown_and_only_the_cost_is_kept(new_project, api):
    project, held = new_project(ITEMS), []

    def reply(sent):
        held.append(project.state("reserved")[0])
        check_books(project)
        return chat("Ham.", logprobs=[("Ham.", 0.9)]) if len(held) < 3 else chat("Eggs")

    api.reply = reply
    result = trial(project, api, price="0.5")

    assert [(c["reply"], c["label"], c["probability"], c["gold"]) for c in result["calls"]] == [
        ("Ham.", "ham", 0.9, "spam"),
        ("Ham.", "ham", 0.9, None),
        ("Eggs", None, None, None),
    ]
    assert (result["cost"], held) == ("1.50", ["0.50"] * 3)
    assert result["cost_of_all_items"] == "3.00"
    assert project.state("spent", "reserved", "answer_count") == ("1.50", "0.00", 0)
    assert project.listed("annotators") == project.listed("tasks") == []
    check_books(project)
    assert restored(project).state("spent") == ("1.50",)


def test_a_trial_suits_the_request_to_the_model_and_counts_every_call(new_project, api):
    api.reply = providers.local_thinker
    prices = {"prompt_price": "0", "completion_price": "10"}

    result = trial(new_project(ITEMS), api, prices, item_ids=["2", "1"])

    calls = [(c["item_id"], c["label"], c["completion_tokens"], c["cost"]) for c in result["calls"]]
    assert calls == [("2", "ham", 256 + 900, "0.01156"), ("1", "ham", 900, "0.009")]
    assert result["adjustments"] == {"max_tokens": 4096}


def test_a_fault_of_the_set_up_ends_it_at_no_cost(new_project, api):
    api.reply = lambda _: error(404, "No such model")

    result = trial(new_project(ITEMS), api, price="1")

    assert [call["fault"] for call in result["calls"]] == [
        "the endpoint answered HTTP 404: No such model"
    ]
    assert (result["cost"], result["cost_of_all_items"]) == ("0.00", None)


def test_it_stays_within_the_budget(new_project, api):
    project = new_project(ITEMS, budget="2.5")
    project.hire().take()

    result = trial(project, api, price="1")

    assert (len(api.received), result["cost"]) == (1, "1.00")
    assert result["calls"][1]["fault"] == "a call can cost up to 1.00, and the budget has 0.50 left"


def test_what_a_dead_worker_reserved_is_freed_when_the_job_runs_again(new_project, api):
    project = new_project(ITEMS, budget="3")
    project.rewrite(tables.Project, project.id, reserved=10**6, trial_reserved=10**6)

    assert trial(project, api, price="1")["cost"] == "3.00"
    check_books(project)


def test_it_needs_items_a_price_and_an_allowed_host(new_project, api, monkeypatch):
    project = new_project()
    assert refused(start(project, api, price=0), 409, "add some items")
    project.add(*ITEMS)
    assert refused(start(project, api), 422, "price")
    assert refused(start(project, api, price=0, item_ids=["none"]), 422, "none")
    monkeypatch.setenv("CROWDWISE_ENDPOINT_HOSTS", "models.example")
    assert refused(start(project, api, price=0), 422, "ENDPOINT_HOSTS")
