"""Managers who sign in with a password."""

import pytest
from sqlalchemy import delete, select, update

from crowdwise.db import tables
from tests.support.api import Caller, ago, at_once, connect, ok, refused, secret_of

PASSWORD = "a long passphrase"


class Browser:
    """Keeps its cookie, and sends the CSRF token unless told otherwise."""

    def __init__(self, url):
        self.http, self.url, self.csrf = connect(), f"{url}/api/v1", ""

    def send(self, method, path, body=None, **headers):
        headers = {"X-CSRF-Token": self.csrf} | headers
        response = self.http.request(method, f"{self.url}/{path}", json=body, headers=headers)
        if "set-cookie" in response.headers:
            self.csrf = response.json()["csrf_token"]
        return response

    def join(self, invitation, name="Ada", password=PASSWORD):
        secret = secret_of(invitation)
        return self.send(
            "POST", "managers", {"invitation": secret, "name": name, "password": password}
        )

    def sign_in(self, name="Ada", password=PASSWORD):
        return self.send("POST", "session", {"name": name, "password": password})

    def is_signed_in(self):
        return self.send("GET", "projects").is_success


@pytest.fixture
def new_browser(server):
    # Other tests have left accounts on this server.
    with server.database.write() as db:
        for table in (tables.Session, tables.Invitation, tables.PasswordAttempt, tables.Manager):
            db.execute(delete(table))
    opened = []
    yield lambda: opened.append(Browser(server.url)) or opened[-1]
    for browser in opened:
        browser.http.close()


@pytest.fixture
def invite(manager):
    return lambda **body: ok(manager.send("POST", "/invitations", json=body), 201)


@pytest.fixture
def ada(new_browser, invite):
    browser = new_browser()
    browser.id = ok(browser.join(invite()), 201)["manager"]["id"]
    return browser


def test_an_invitation_makes_one_account_even_when_used_twice_at_once(new_browser, invite):
    invitation = invite()
    replies = at_once(lambda name=name: new_browser().join(invitation, name) for name in "abcd")
    assert sorted(reply.status_code for reply in replies) == [201, 401, 401, 401]


def test_an_expired_or_withdrawn_invitation_makes_none(new_browser, invite, manager, server):
    expired = invite()
    with server.database.write() as db:
        db.execute(update(tables.Invitation).values(expires_at=ago(1)))
    withdrawn = invite()
    ok(manager.send("DELETE", f"/invitations/{withdrawn['id']}"))

    for invitation in (expired, withdrawn):
        assert refused(new_browser().join(invitation), 401, "ask for another")
    assert manager.listed("/managers") == manager.listed("/invitations") == []


def test_a_taken_name_or_a_short_password_leaves_the_invitation_open(ada, new_browser, invite):
    invitation, browser = invite(), new_browser()
    assert refused(browser.join(invitation, " ADA"), 409, "another manager")
    assert refused(browser.join(invitation, "Bo", "short"), 422, "password")
    ok(browser.join(invitation, "Bo"), 201)


def test_the_cookie_is_out_of_reach_of_scripts_and_nothing_secret_is_stored(ada, server):
    cookie = ada.sign_in("ada").headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))

    with server.database.read() as db:
        stored = repr([db.execute(select(t)).all() for t in (tables.Manager, tables.Session)])
    assert "$argon2id$" in stored
    assert PASSWORD not in stored
    assert ada.http.cookies["crowdwise_session"] not in stored


def test_a_change_needs_this_sessions_csrf_token(ada, new_browser):
    elsewhere = new_browser()
    ok(elsewhere.sign_in(), 201)
    for token in ("", elsewhere.csrf):
        forged = {"X-CSRF-Token": token}
        assert refused(ada.send("POST", "invitations", {}, **forged), 403, "X-CSRF-Token")
        assert refused(ada.send("DELETE", "session", **forged), 403)
    ok(ada.send("POST", "invitations", {}), 201)


def test_a_form_on_another_site_cannot_sign_a_browser_in(ada, new_browser):
    body = f'{{"name": "Ada", "password": "{PASSWORD}"}}'
    for headers in ({"Content-Type": "text/plain"}, {}):
        reply = new_browser().http.post(f"{ada.url}/session", content=body, headers=headers)
        assert (reply.status_code, reply.headers.get("set-cookie")) == (422, None)


def test_an_annotators_token_gains_nothing_from_a_managers_cookie(ada, project):
    annotator = Caller(ada.http, project.url, project.hire().token)
    assert refused(annotator.get("/projects"), 403)


def test_a_session_ends_on_signing_out_and_with_age(ada, new_browser, server):
    copied = new_browser()
    copied.http.cookies = dict(ada.http.cookies)
    assert copied.is_signed_in()
    ok(ada.send("DELETE", "session"))
    assert not copied.is_signed_in()

    ok(ada.sign_in(), 201)
    with server.database.write() as db:
        db.execute(update(tables.Session).values(expires_at=ago(1)))
    assert not ada.is_signed_in()


def test_a_wrong_name_and_a_wrong_password_get_the_same_reply(ada):
    assert ok(ada.sign_in("Nobody"), 401) == ok(ada.sign_in(password="wrong"), 401)


def test_guesses_are_limited_even_when_sent_at_once_and_the_limit_lapses(ada, new_browser, server):
    guesses = at_once(lambda: new_browser().sign_in(password="guess") for _ in range(12))
    assert [reply.status_code for reply in guesses].count(401) <= 5
    for _ in range(5):
        ada.sign_in(password="guess")

    locked = ada.sign_in()
    assert refused(locked, 429, "try again in 15 min")
    assert 0 < int(locked.headers["Retry-After"]) <= 900

    with server.database.write() as db:
        db.execute(update(tables.PasswordAttempt).values(created_at=ago(901)))
    ok(ada.sign_in(), 201)


def test_a_new_password_ends_the_other_sessions(ada, new_browser):
    other = new_browser()
    ok(other.sign_in(), 201)
    change = {"name": "Ada", "password": PASSWORD, "new_password": "another passphrase"}

    ok(ada.send("POST", "password-changes", change), 201)

    assert (ada.is_signed_in(), other.is_signed_in()) == (True, False)
    assert refused(other.sign_in(), 401)
    ok(other.sign_in(password="another passphrase"), 201)


def test_a_reset_link_sets_only_its_own_managers_password(ada, new_browser, invite):
    link, browser = invite(manager_id=ada.id), new_browser()
    assert refused(browser.join(link, "Bo", "another passphrase"), 409, "'Ada'")

    assert ok(browser.join(link, "Ada", "another passphrase"), 201)["manager"]["id"] == ada.id
    assert not ada.is_signed_in()


def test_a_removed_manager_keeps_no_way_in_and_the_last_one_stays(ada, new_browser, invite):
    leaver = new_browser()
    leaver_id = ok(leaver.join(invite(), "Bo"), 201)["manager"]["id"]
    spare = ok(leaver.send("POST", "invitations", {}), 201)

    ok(ada.send("DELETE", f"managers/{leaver_id}"))

    assert not leaver.is_signed_in()
    assert refused(leaver.sign_in("Bo"), 401)
    assert refused(leaver.join(spare, "Cy"), 401)
    assert refused(ada.send("DELETE", f"managers/{ada.id}"), 409, "last manager")


def test_a_new_password_lifts_the_lockout_of_its_name_alone(ada, new_browser, invite):
    browser = new_browser()
    for name in ["Ada", "Bo", "Cy"] * 6:
        reply = browser.sign_in(name, "not the password")
    assert refused(reply, 429)

    ok(browser.join(invite(manager_id=ada.id), "Ada", "a new passphrase"), 201)
    ok(browser.join(invite(), "Bo"), 201)

    ok(new_browser().sign_in("Ada", "a new passphrase"), 201)
    ok(new_browser().sign_in("Bo"), 201)
    assert refused(new_browser().sign_in("Cy"), 429)
