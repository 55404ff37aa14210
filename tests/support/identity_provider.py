"""A real OpenID Connect provider on loopback, and the way through its sign-in page."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from tests.support.api import connect
from tests.support.processes import find_program, free_port, missing, running


@dataclass(frozen=True)
class Provider:
    issuer: str
    secret: str

    def settings(self, **more) -> dict:
        return {
            "oidc_issuer": self.issuer,
            "oidc_client_id": "crowdwise",
            "oidc_client_secret": self.secret,
            "oidc_scopes": "groups",
            "oidc_domains": "example.org",
            "oidc_admin_groups": "label admins",
            "oidc_manager_groups": "leads",
        } | more

    def visit(self, url: str, who: dict) -> dict[str, str]:
        """Signs in at `url`, and gives the query that the provider sends back."""
        with connect() as browser:
            reply = browser.get(url)
            form = reply.url.join(reply.headers["location"])
            reply = browser.post(form, data={"account": json.dumps(who)})
            reply = browser.get(reply.headers["location"])
        return dict(httpx2.URL(reply.headers["location"]).params)


def someone(*groups: str, **claims) -> dict:
    """A simulated account at the provider."""
    subject = secrets.token_hex(4)
    usual = {"sub": subject, "email": f"user-{subject}@example.org", "email_verified": True}
    return usual | {"groups": groups} | claims


@contextmanager
def private_provider(folder: Path) -> Iterator[Provider]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    installed = cache / "crowdwise" / "oidc-provider"
    if not (installed / "node_modules" / "oidc-provider").exists():
        missing("oidc-provider (`make identity-provider`)")
    port, secret, log = free_port(), secrets.token_hex(16), folder / "provider.log"
    command = [find_program("node"), Path(__file__).with_suffix(".mjs"), installed, port, secret]
    with running(command, log, ready=lambda: "listening" in log.read_text()):
        # To a browser, this is another site than the server's 127.0.0.1.
        yield Provider(f"http://localhost:{port}", secret)
