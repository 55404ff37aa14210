"""Single sign-on, against a real provider."""

import subprocess
import sys
from contextlib import ExitStack

import httpx2
import pytest
from pydantic import ValidationError

from crowdwise.settings import Settings
from tests.support.api import Annotator, Caller, Project, ok, refused, secret_of
from tests.support.browser import PASSWORD
from tests.support.identity_provider import Provider, someone
from tests.support.servers import serve, serve_in_thread
from tests.support.visitors import Visitor


class Site:
    def __init__(self, stack, http, provider, database_url, **settings):
        self.server = stack.enter_context(
            serve_in_thread(database_url, **provider.settings(**settings))
        )
        self.stack, self.provider, self.database_url = stack, provider, database_url
        self.admin = Caller(http, self.server.url, self.server.token)

    def visitor(self):
        visitor = Visitor(self.server.url)
        self.stack.callback(visitor.http.close)
        return visitor

    def leave(self, visitor, who, **purpose):
        """The query that the provider sends them back with."""
        url = ok(visitor.send("POST", "single-sign-on", next="", **purpose), 201)["url"]
        return self.provider.visit(url, who)

    def sign_on(self, who, visitor=None, **purpose):
        visitor = visitor or self.visitor()
        return come_back(visitor, self.leave(visitor, who, **purpose))

    def signed_on(self, who, **purpose):
        visitor = self.visitor()
        ok(self.sign_on(who, visitor, **purpose), 201)
        return visitor

    def roles(self):
        return {each["name"]: each["role"] for each in self.admin.listed("/managers")}


def come_back(visitor, query):
    parts = {name: query.get(name) for name in ("state", "code", "iss", "error")}
    return visitor.send("POST", "single-sign-on/returns", **parts)


@pytest.fixture(scope="module")
def site(http, identity_provider, new_database_url):
    with ExitStack() as stack:
        yield Site(stack, http, identity_provider, new_database_url())


@pytest.fixture
def new_site(http, identity_provider, tmp_path):
    with ExitStack() as stack:
        yield lambda **more: Site(
            stack, http, identity_provider, f"sqlite:///{tmp_path}/db", **more
        )


FAULTS = {
    "nonce": ({"forged": {"nonce": "another"}}, 401, "nonce"),
    "no nonce": ({"forged": {"nonce": None}}, 401, "nonce"),
    "audience": ({"forged": {"aud": "another-client"}}, 401, "aud"),
    "expiry": ({"forged": {"exp": 1_000_000_000}}, 401, "expired"),
    "issuer": ({"forged": {"iss": "https://id.example.net"}}, 401, "iss"),
    "signature": ({"foreign_key": True}, 401, "signature"),
    "declined": ({"declines": True}, 401, "access_denied"),
    "unverified": ({"email_verified": False}, 403, "verified"),
    "unverified in words": ({"email_verified": "false"}, 403, "verified"),
    "no address": ({"email": None}, 403, "verified"),
    "domain": ({"email": "a@example.net"}, 403, "'example.net'"),
    "longer domain": ({"email": "a@notexample.org"}, 403, "may not sign in"),
    "domain in the name": ({"email": "a@example.org@example.net"}, 403, "may not sign in"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sign_in_is_refused_and_makes_nothing(site, fault):
    claims, status, cause = FAULTS[fault]
    visitor, before = site.visitor(), site.roles()

    assert refused(site.sign_on(someone("label admins", **claims), visitor), status, cause)

    assert refused(visitor.send("GET", "personal-session"), 401)
    assert site.roles() == before


def test_a_return_works_once_and_only_in_the_browser_that_left(site):
    visitor, other = site.visitor(), site.visitor()
    query = site.leave(visitor, someone())
    assert refused(come_back(other, query), 401, "began no sign-in")
    others_query = site.leave(other, someone())
    assert refused(come_back(other, query), 401, "state")
    # The right state with another's code: only PKCE tells them apart.
    assert refused(come_back(other, others_query | {"code": query["code"]}), 401, "invalid_grant")

    query = site.leave(visitor, someone())
    assert refused(come_back(visitor, query | {"state": "é"}), 401, "state")
    assert refused(come_back(visitor, query | {"iss": "https://id.example.net"}), 401, "issuer")
    cookies = httpx2.Cookies(visitor.http.cookies)
    ok(come_back(visitor, query), 201)
    visitor.http.cookies = cookies
    assert refused(come_back(visitor, query), 401, "invalid_grant")


def test_someone_new_gets_only_what_their_groups_give_and_loses_it_with_them(site):
    who = someone("staff")
    newcomer = site.signed_on(who)
    assert newcomer.projects() == {}
    assert refused(newcomer.send("GET", "projects"), 401)

    for groups, role in ((["leads"], "manager"), (["label admins"], "admin"), ([], "viewer")):
        site.signed_on(who | {"groups": groups})
        assert site.roles()[who["email"]] == role

    [account] = [each for each in site.admin.listed("/managers") if each["name"] == who["email"]]
    ok(site.admin.patch(f"/managers/{account['id']}", role="manager"))
    before = site.roles()
    assert ok(site.signed_on(who | {"email": "renamed@example.org"}).send("GET", "projects"))
    assert site.roles() == before


def test_an_account_is_tied_by_its_own_session_and_never_by_its_name(site):
    who = someone("leads")
    owner = site.visitor().join(site.admin, who["email"], "admin")
    password = {"name": who["email"], "password": PASSWORD}
    assert refused(site.sign_on(who), 409, "another account is named")
    assert refused(site.visitor().send("POST", "single-sign-on", connect=True), 401)

    ok(site.sign_on(who, owner, connect=True), 201)

    assert ok(site.signed_on(who).send("GET", "managers"))
    assert refused(site.visitor().send("POST", "session", **password), 401, "wrong")
    assert refused(site.sign_on(someone("leads", email=who["email"])), 409, "another account")
    second = site.visitor().join(site.admin, f"second of {who['sub']}")
    assert refused(site.sign_on(who, second, connect=True), 409, "already sign in as")


def test_a_project_given_to_an_address_goes_to_its_first_verified_holder(site, http):
    first, second = Project(http, site.server, items=1), Project(http, site.server)
    who = someone()
    annotator = first.hire(email=who["email"].upper())
    person = site.signed_on(who)
    second.hire(same_as=annotator.id)

    assert person.projects().keys() == {first.id, second.id}
    Annotator(first, ok(person.ask_for_desk(annotator.id), 201) | {"id": annotator.id}).label()
    renamed = site.signed_on(who | {"email": f"new-{who['email']}"})
    assert renamed.projects()[first.id]["earned"] == "1.00"
    assert site.signed_on(someone(email=who["email"])).projects() == {}
    assert refused(first.post(f"{annotator.path}/personal-link"), 409, "single sign-on")
    assert refused(
        first.post("annotators", name="b", price="1", email=who["email"]), 409, "already"
    )
    assert refused(first.post("annotators", name="b", price="1", email="b@example.net"), 403)


def test_groups_can_be_required(new_site):
    site = new_site(oidc_domains="", oidc_groups="labellers")
    assert refused(site.sign_on(someone("staff")), 403, "none of the groups")
    site.signed_on(someone("labellers", email="a@example.net"))
    site.signed_on(someone("leads"))


def test_without_passwords_the_operators_links_still_lead_in(new_site):
    before = new_site()
    account = before.visitor().join(before.admin, "veteran", "admin")
    site = new_site(passwords="off")
    reset = secret_of(ok(site.admin.post("/invitations", manager_id=account.id), 201))
    invitation = secret_of(ok(site.admin.post("/invitations", role="viewer"), 201))
    for path, more in {
        "session": {},
        "managers": {"invitation": reset},
        "password-changes": {"new_password": PASSWORD},
    }.items():
        tried = site.visitor().send("POST", path, name="veteran", password=PASSWORD, **more)
        assert refused(tried, 403, "switched off")

    veteran, invited = someone(), someone()
    assert refused(site.sign_on(someone(email="a@example.net"), invitation=reset), 403)
    site.signed_on(veteran, invitation=reset)
    site.signed_on(invited, invitation=invitation)

    assert ok(site.signed_on(veteran).send("GET", "managers"))
    assert site.roles() == {"veteran": "admin", invited["email"]: "viewer"}
    assert refused(site.visitor().send("POST", "single-sign-on", invitation=reset), 401, "used")


def test_another_process_finishes_what_one_began(new_site, identity_provider, tmp_path):
    site = new_site()
    same = identity_provider.settings(public_url=site.server.url, database_url=site.database_url)
    visitor = site.visitor()
    query = site.leave(visitor, someone("leads"))

    with serve(tmp_path, **{f"CROWDWISE_{name.upper()}": same[name] for name in same}) as other:
        visitor.url = other.url
        ok(come_back(visitor, query), 201)

    visitor.url = site.server.url
    assert ok(visitor.send("GET", "projects"))


def test_a_wrong_issuer_or_secret_is_named(new_site, identity_provider):
    def begin(**settings):
        return new_site(**settings).visitor().send("POST", "single-sign-on", next="")

    assert refused(
        begin(oidc_issuer=f"{identity_provider.issuer}/nowhere"), 503, "identity provider"
    )
    assert refused(begin(oidc_issuer=f"{identity_provider.issuer}/"), 503, "must be exactly")
    assert refused(new_site(oidc_client_secret="wrong").sign_on(someone()), 401, "invalid_client")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"oidc_domains": ""}, "who may come in"),
        ({"oidc_domains": "*.example.org"}, "whole domains"),
        ({"public_url": None}, "CROWDWISE_PUBLIC_URL"),
        ({"oidc_issuer": "http://localhost.example.org"}, "https://"),
        ({"oidc_issuer": None, "passwords": "off"}, "CROWDWISE_OIDC_ISSUER"),
    ],
)
def test_unsafe_settings_stop_the_start(change, cause):
    sound = Provider("https://id.example.org", "secret").settings(public_url="https://example.org")
    with pytest.raises(ValidationError, match=cause):
        Settings(**sound | change)


@pytest.mark.slow
def test_a_server_starts_without_loading_authlib():
    code = "import sys, crowdwise.api.app; sys.exit(bool({'authlib', 'joserfc'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
