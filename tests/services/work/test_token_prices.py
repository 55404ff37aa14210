from decimal import Decimal

import pytest

from tests.support import providers
from tests.support.api import ok, refused
from tests.support.books import check_books
from tests.support.files import restored
from tests.support.providers import chat

# A prompt token costs 0.000002, and a completion token 0.00001.
PRICES = {"prompt_price": "2", "completion_price": "10"}


def test_a_call_reserves_the_most_it_can_cost_and_is_charged_what_it_did(new_project, api):
    project, held = new_project([{"id": "1", "text": "é" * 5000}]), []
    api.reply = lambda _: held.append(project.state("reserved")[0]) or chat("ham", tokens=(100, 3))
    model = project.hire_model(api, None, **PRICES)

    project.run_jobs()

    assert Decimal(held[0]) > Decimal("0.000002") * 10_000 + Decimal("0.00001") * 256
    assert project.state("spent", "reserved") == ("0.00023", "0.00")
    assert (
        ok(project.get(model.path))["price"] == project.listed("answers")[0]["price"] == "0.00023"
    )
    check_books(project)
    copy = restored(project)
    assert copy.listed("annotators")[0]["llm"]["completion_price"] == "10.00"


@pytest.mark.parametrize(
    ("reply", "spent"),
    [
        (chat("No idea", tokens=(100, 3)), "0.00023"),
        # Thinking that is counted only in the total, and that ignores the limit.
        (chat("ham", tokens=(100, 3, 5100)), "0.0502"),
        (providers.MODERATED, "0.00"),
    ],
)
def test_the_charge_is_what_the_provider_bills(new_project, api, reply, spent):
    project = new_project(items=1)
    api.reply = lambda _: reply
    project.hire_model(api, None, **PRICES)

    project.run_jobs()

    assert project.state("spent", "reserved") == (spent, "0.00")
    check_books(project)


def test_a_call_that_reports_no_tokens_is_charged_its_reservation(new_project, api):
    project, held = new_project(items=1), []
    api.reply = lambda _: held.append(project.state("reserved")[0]) or chat("ham", tokens=())
    project.hire_model(api, None, **PRICES)

    project.run_jobs()

    assert project.state("spent") == (held[0],) != ("0.00",)


def test_the_providers_bill_stays_within_the_budget_at_its_worst(new_project, api):
    project, bill = new_project(items=12, budget="0.25"), []

    def reply(sent):
        tokens = (len(str(sent.json["messages"]).encode()), sent.json["max_tokens"])
        bill.append(Decimal(2 * tokens[0] + 10 * tokens[1]) / 10**6)
        return chat("ham", tokens=tokens) if tokens[1] > 256 else chat("", "length", tokens)

    api.reply = reply
    project.hire_model(api, None, **PRICES)
    project.run_jobs()
    tasks = len(project.listed("tasks"))
    project.run_jobs(later=True)

    assert project.state("answer_count", "reserved") == (5, "0.00")
    assert Decimal(project.state("spent")[0]) == sum(bill) <= Decimal("0.25")
    assert (project.hears(), len(project.listed("tasks"))) == ("done budget_spent", tasks)
    check_books(project)

    ok(project.patch(budget="1"))
    project.run_jobs()
    assert project.state("answer_count") == (12,)


def test_no_call_is_made_that_the_budget_might_not_cover(new_project, api):
    project = new_project(items=2, budget="0.002")
    project.hire_model(api, None, **PRICES)

    project.run_jobs()

    assert (api.received, project.hears()) == ([], "done budget_spent")


@pytest.mark.parametrize(
    ("llm", "cause"),
    [
        ({"prompt_price": "1"}, "give both"),
        (PRICES | {"parameters": {"max_tokens": None}}, "has a limit"),
        (PRICES | {"parameters": {"max_tokens": -1}}, "has a limit"),
        ({}, "give a price"),
    ],
)
def test_a_cost_without_a_limit_is_refused(project, api, llm, cause):
    llm = {"base_url": api.url, "model": "tiny"} | llm
    assert refused(project.post("annotators", name="m", llm=llm), 422, cause)


def test_an_estimate_does_not_become_the_price_unasked(project, api):
    model, llm = project.hire_model(api, None, **PRICES), {"base_url": api.url, "model": "tiny"}

    assert refused(project.patch(model.path, llm=llm), 422, "what a call costs")
    assert ok(project.patch(model.path, llm=llm, price="1"))["llm"]["prompt_price"] is None
