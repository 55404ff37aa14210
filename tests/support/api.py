"""Short ways to say things to the API, over plain HTTP and without the project's own client."""

import json
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx2
from sqlalchemy import update

from crowdwise.api import footprints
from crowdwise.db import tables
from crowdwise.jobs.runner import run_pending


def connect() -> httpx2.Client:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=2)
    # No test server speaks TLS, and loading the certificates takes longer than most tests.
    return httpx2.Client(timeout=60, trust_env=False, verify=False, limits=limits)


def ok(response: httpx2.Response, status: int = 200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response: httpx2.Response, status: int, cause: str = "") -> bool:
    assert cause in ok(response, status)["detail"]
    return True


def at_once(calls: Iterable[Callable[[], object]]) -> list:
    """Each call's result, from threads that are let go together."""
    calls = list(calls)
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def await_footprints() -> None:
    """Until a server in this process has written down its exports, and the uses of tokens."""
    footprints.writer.submit(lambda: None).result()


def secret_of(link: dict) -> str:
    return link["url"].partition("#")[2]


def said(label: str | dict) -> dict:
    return {"values" if isinstance(label, dict) else "label": label}


class Caller:
    """Someone with a token. A path that does not begin with a slash is under `home`."""

    def __init__(self, http: httpx2.Client, url: str, token: str, home: str = "") -> None:
        self.http, self.url, self.token, self.home = http, url, token, home

    def send(self, method: str, path: str = "", **options) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        headers |= options.pop("headers", {})
        full = path if path.startswith("/") else f"{self.home}/{path}".removesuffix("/")
        return self.http.request(method, f"{self.url}/api/v1{full}", headers=headers, **options)

    def get(self, path: str = "", **query) -> httpx2.Response:
        return self.send("GET", path, params=query)

    def post(self, path: str, **body) -> httpx2.Response:
        # Unlike httpx2, this lets NaN and lone surrogates through.
        return self.send("POST", path, content=json.dumps(body) if body else None)

    def patch(self, path: str = "", **body) -> httpx2.Response:
        return self.send("PATCH", path, content=json.dumps(body))

    def listed(self, path: str) -> list[dict]:
        return ok(self.get(path, limit=1000))["results"]

    def next(self) -> dict:
        return ok(self.post("next-task"))

    def take(self) -> dict:
        reply = self.next()
        assert reply["status"] == "task", reply
        return reply["task"]

    def hears(self) -> str:
        """The next reply in brief: "task", "wait paused", "done budget_spent"."""
        reply = self.next()
        return f"{reply['status']} {reply.get('reason', '')}".strip()


class Annotator(Caller):
    def __init__(self, project: "Project", invited: dict) -> None:
        super().__init__(project.http, project.url, invited["token"], project.home)
        self.id, self.path = invited["id"], f"annotators/{invited['id']}"

    def answer(self, task: dict, label: str | dict = "spam") -> httpx2.Response:
        return self.post(f"/tasks/{task['id']}/answer", **said(label))

    def skip(self, task: dict) -> httpx2.Response:
        return self.post(f"/tasks/{task['id']}/skip")

    def label(self, label: str = "spam") -> dict:
        """Takes a task and answers it."""
        return ok(self.answer(self.take(), label))

    def work(self, label: str = "spam") -> list[str]:
        """Answers until no task is offered, and gives the items' ids."""
        answered = []
        while (reply := self.next())["status"] == "task":
            answered.append(ok(self.answer(reply["task"], label))["item_id"])
        return answered


class Project(Caller):
    """A manager at work on a new project."""

    def __init__(self, http: httpx2.Client, server, items=0, **settings) -> None:
        super().__init__(http, server.url, server.token)
        usual = {"name": "Mail", "budget": "100"}
        usual |= {} if "questions" in settings else {"classes": ["spam", "ham"]}
        quiet = {"routing": "open", "retrain_every": 0}
        self.id = ok(self.post("/projects", **usual | quiet | settings), 201)["id"]
        self.home, self.server, self._hired = f"/projects/{self.id}", server, 0
        if items:
            self.add(*([{"id": str(n)} for n in range(items)] if type(items) is int else items))

    def add(self, *items: dict) -> dict:
        return ok(self.post("items", items=items), 201)

    def hire(self, price: str = "1", **fields) -> Annotator:
        self._hired += 1
        body = {"name": f"annotator-{self._hired}", "price": price} | fields
        return Annotator(self, ok(self.post("annotators", **body), 201))

    def hire_by_the_hour(self, rate: str = "36", **fields) -> Annotator:
        """At the usual rate, a second pays a cent."""
        return self.hire(None, hourly_rate=rate, **fields)

    def hire_model(self, endpoint, price: str = "1", **llm) -> Annotator:
        return self.hire(price, llm={"base_url": endpoint.url, "model": "tiny"} | llm)

    def limit(self, annotator: Annotator, item_ids: list[str] | None) -> httpx2.Response:
        return self.send("PUT", f"{annotator.path}/eligible-items", json={"item_ids": item_ids})

    def bring(self, *answers: tuple[str, str, str]) -> httpx2.Response:
        """Imports (item, annotator, label or values)s."""
        rows = [{"item_id": item, "annotator": who} | said(label) for item, who, label in answers]
        return self.post("answers", answers=rows)

    def predict(self, model: str, *predictions: tuple) -> dict:
        """Imports (item, label)s, each with a confidence or without."""
        keys = ("item_id", "label", "confidence")
        entries = [dict(zip(keys, each, strict=False)) for each in predictions]
        return ok(self.post("predictions", model=model, predictions=entries), 201)

    def reject(self, path: str, *, pay: bool) -> httpx2.Response:
        """`path` is that of an annotator or of an answer."""
        return self.post(f"{path}/rejection", pay=pay)

    def reinstate(self, path: str) -> httpx2.Response:
        return self.send("DELETE", f"{path}/rejection")

    def act(self, action: str, *item_ids: str, **more) -> httpx2.Response:
        chosen = {"item_ids": item_ids} if item_ids else {"where": {}}
        return self.post("item-actions", action=action, **chosen | more)

    def state(self, *fields: str) -> tuple:
        project = ok(self.get())
        return tuple(project[field] for field in fields)

    def item(self, item_id: str = "0") -> dict:
        return ok(self.get(f"items/{item_id}"))

    def export(self, table: str) -> list[dict]:
        response = self.get(f"export/{table}", format="jsonl")
        assert response.status_code == 200
        return [json.loads(line) for line in response.text.splitlines()]

    # The rest need a server in this process.

    def retrain(self) -> None:
        job = ok(self.post("retrain"), 202)
        run_pending(self.server.database)
        job = ok(self.get(f"/jobs/{job['id']}"))
        assert job["state"] == "succeeded", job["error"]

    def run_jobs(self, *, later: bool = False) -> None:
        """With `later`, as if every pause between tries had passed."""
        if later:
            with self.server.database.write() as db:
                db.execute(update(tables.Job).values(run_after=None))
                db.execute(update(tables.Annotator).values(retry_at=None))
        run_pending(self.server.database)

    def rewrite(self, table: type[tables.Base], row_id: int, **values) -> None:
        with self.server.database.write() as db:
            db.execute(update(table).where(table.id == row_id).values(values))

    def lapse(self, task: dict) -> None:
        self.rewrite(tables.Task, task["id"], expires_at=ago(1))


def ago(seconds: float):
    return tables.now() - timedelta(seconds=seconds)
