"""Calls that wait together share a transaction, and none is told of work that was undone."""

import asyncio

import pytest

from crowdwise.api.queueing import Queues
from crowdwise.db import rows
from crowdwise.db.tables import Project
from crowdwise.errors import ConflictError, UnauthenticatedError
from crowdwise.services.accounts import tokens
from tests.support.api import at_once


def raise_budget(db, project_id, amount):
    rows.change(db, Project, project_id, add={"budget": amount * 10**6})
    if amount == 13:
        raise ConflictError("not that much")
    return amount, db.get_transaction()


@pytest.fixture
def together(project, server):
    async def call_all(amounts, callers):
        queues = Queues(server.database)
        calls = (
            queues.write(caller, project.id, raise_budget, project.id, amount)
            for caller, amount in zip(callers, amounts, strict=True)
        )
        return await asyncio.gather(*calls, return_exceptions=True)

    def run(amounts, callers=()):
        callers = callers or [tokens.OPERATOR] * len(amounts)
        # In a thread of its own, since Playwright leaves a loop running in the main one.
        return at_once([lambda: asyncio.run(call_all(amounts, callers))])[0]

    return run


def test_each_call_gets_its_own_result_from_a_shared_commit(project, together):
    amounts, transactions = zip(*together(range(10)), strict=True)

    assert amounts == tuple(range(10))
    assert len(set(transactions)) == 2
    assert project.state("budget") == ("145.00",)


def test_a_refused_call_is_undone_and_the_others_count_once(project, together):
    first, refused, last = together([1, 13, 2])

    assert (first[0], type(refused), last[0]) == (1, ConflictError, 2)
    assert project.state("budget") == ("103.00",)


def test_a_revoked_token_fails_its_own_call_alone(project, server, together):
    secrets = [project.hire().token for _ in range(3)]
    with server.database.write() as db:
        callers = [tokens.identify(db, secret) for secret in secrets]
        tokens.revoke_annotator(db, callers[1].annotator_id)

    first, refused, last = together([1, 10, 2], callers)

    assert (first[0], type(refused), last[0]) == (1, UnauthenticatedError, 2)
    assert project.state("budget") == ("103.00",)
