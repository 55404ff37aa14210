"""Someone at a browser, without the browser: they keep cookies, and send the CSRF token."""

import re

from tests.support.api import Caller, connect, ok, secret_of
from tests.support.browser import PASSWORD


class Visitor:
    def __init__(self, url: str) -> None:
        self.http, self.url, self.csrf = connect(), url, ""

    def send(self, method: str, path: str, **body):
        url, headers = f"{self.url}/api/v1/{path.lstrip('/')}", {"X-CSRF-Token": self.csrf}
        return self.http.request(method, url, json=body or None, headers=headers)

    def page(self, path: str = ""):
        """Opens it, and takes its CSRF token."""
        reply = self.http.get(f"{self.url}/{path}")
        self.csrf = "".join(re.findall(r'name="csrf-token" content="(\w+)"', reply.text))
        return reply

    def join(self, admin: Caller, name: str, role: str = "manager") -> "Visitor":
        invitation = secret_of(ok(admin.post("/invitations", role=role), 201))
        made = self.send("POST", "managers", invitation=invitation, name=name, password=PASSWORD)
        self.csrf, self.id = ok(made, 201)["csrf_token"], made.json()["manager"]["id"]
        return self

    def open_link(self, link: dict):
        return self.send("POST", "personal-session", link=secret_of(link))

    def projects(self) -> dict[int, dict]:
        session = ok(self.send("GET", "personal-session"))
        return {each["project_id"]: each for each in session["projects"]}

    def ask_for_desk(self, annotator_id: int):
        self.page("work")
        return self.send("POST", "desks", annotator_id=annotator_id)
