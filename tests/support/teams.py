"""Managers' accounts, as their browsers use the API."""

import secrets

from tests.support.api import Caller, ok, secret_of
from tests.support.browser import PASSWORD


class Account(Caller):
    def __init__(self, admin: Caller, role: str, name: str | None = None) -> None:
        super().__init__(admin.http, admin.url, "", admin.home)
        self.name = name or f"{role}-{secrets.token_hex(3)}"
        secret = secret_of(ok(admin.post("/invitations", role=role), 201))
        body = {"invitation": secret, "name": self.name, "password": PASSWORD}
        reply = self.http.post(f"{self.url}/api/v1/managers", json=body)
        self.http.cookies.clear()
        session, cookie = ok(reply, 201), reply.headers["set-cookie"].partition(";")[0]
        self.id = session["manager"]["id"]
        self.headers = {"Cookie": cookie, "X-CSRF-Token": session["csrf_token"]}

    def send(self, method, path="", **options):
        full = path if path.startswith("/") else f"{self.home}/{path}".removesuffix("/")
        headers = self.headers | options.pop("headers", {})
        headers |= {} if "files" in options else {"Content-Type": "application/json"}
        return self.http.request(method, f"{self.url}/api/v1{full}", headers=headers, **options)

    def open(self, path: str):
        return self.http.get(self.url + path, headers=self.headers)

    def join(self, project, role: str) -> "Account":
        ok(project.post("members", name=self.name, role=role))
        return self


def program(maker: Caller, **terms) -> Caller:
    issued = ok(maker.post("/tokens", name="nightly", **terms), 201)
    caller = Caller(maker.http, maker.url, issued["token"], maker.home)
    caller.id = issued["id"]
    return caller
