"""A typed, synchronous client for the crowdwise API."""

import copy
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, RootModel, ValidationError

from crowdwise.schemas.annotators import (
    Annotator,
    AnnotatorCreate,
    AnnotatorUpdate,
    EligibleItems,
    InvitedAnnotator,
    Me,
)
from crowdwise.schemas.answers import Answer, Choice, ImportedAnswer
from crowdwise.schemas.common import MAX_BATCH, Added, Page, Problem
from crowdwise.schemas.items import (
    Content,
    Item,
    ItemCreate,
    ItemDetail,
    ItemUpdate,
    Prediction,
    Predictions,
    ReviewDecision,
)
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import LedgerEntry, Project, ProjectCreate, ProjectUpdate
from crowdwise.schemas.tasks import Done, NextTask, Skipped, TaskItem, TaskOffered, TaskRecord, Wait
from crowdwise.schemas.tokens import IssuedToken, Token, TokenCreate

__all__ = ["Client", "CrowdwiseError"]

_Shape = TypeVar("_Shape", bound=BaseModel)
_NextTask = RootModel[NextTask]

_API = "/api/v1"
_PAGE_SIZE = 1000
# Well under the server's limit, so that no batch holds the database for long.
_BATCH_BYTES = 8 * 1024 * 1024


class CrowdwiseError(Exception):
    """A call that failed. `status` is the HTTP status, or None where the server refused nothing."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail, status)
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return self.detail if self.status is None else f"{self.detail} (HTTP {self.status})"


class _Health(BaseModel):
    status: str


class Client:
    """Calls the server at `url` as the manager or annotator whom `token` identifies."""

    def __init__(self, url: str, token: str, *, timeout: float = 120) -> None:
        self._headers = _headers(token)
        self._owns_connections = True
        self._http = httpx.Client(
            base_url=_server_url(url),
            timeout=timeout,
            # Servers drop a connection idle for five seconds; never reuse one as they do.
            limits=httpx.Limits(max_keepalive_connections=20, keepalive_expiry=2),
            # A proxy named in the environment cannot reach this machine's loopback.
            mounts={"all://127.0.0.1": None, "all://localhost": None},
        )

    def with_token(self, token: str) -> Self:
        """A client for another caller, which uses this one's connections while they are open."""
        other = copy.copy(self)
        other._headers = _headers(token)
        other._owns_connections = False
        return other

    def close(self) -> None:
        if self._owns_connections:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check_health(self) -> None:
        """Raises unless the server can serve requests."""
        self._call(_Health, "GET", "/health")

    # Projects

    def create_project(self, project: ProjectCreate) -> Project:
        return self._call(Project, "POST", f"{_API}/projects", project)

    def list_projects(self) -> Iterator[Project]:
        return self._pages(Page[Project], f"{_API}/projects")

    def get_project(self, project_id: int) -> Project:
        return self._call(Project, "GET", _project(project_id))

    def update_project(self, project_id: int, changes: ProjectUpdate) -> Project:
        return self._call(Project, "PATCH", _project(project_id), changes)

    def list_ledger(self, project_id: int) -> Iterator[LedgerEntry]:
        return self._pages(Page[LedgerEntry], f"{_project(project_id)}/ledger")

    # Items

    def add_items(self, project_id: int, items: Iterable[ItemCreate]) -> Added:
        """Sends any number of items, in batches. After a failure it is safe to send all again."""
        return self._add(
            f"{_project(project_id)}/items", "items", map(ItemCreate.model_validate, items)
        )

    def list_items(self, project_id: int) -> Iterator[Item]:
        return self._pages(Page[Item], f"{_project(project_id)}/items")

    def get_item(self, project_id: int, item_id: str) -> ItemDetail:
        return self._call(ItemDetail, "GET", _item(project_id, item_id))

    def update_item(self, project_id: int, item_id: str, changes: ItemUpdate) -> ItemDetail:
        return self._call(ItemDetail, "PATCH", _item(project_id, item_id), changes)

    # Annotators

    def add_annotator(self, project_id: int, annotator: AnnotatorCreate) -> InvitedAnnotator:
        return self._call(InvitedAnnotator, "POST", f"{_project(project_id)}/annotators", annotator)

    def list_annotators(self, project_id: int) -> Iterator[Annotator]:
        return self._pages(Page[Annotator], f"{_project(project_id)}/annotators")

    def get_annotator(self, project_id: int, annotator_id: int) -> Annotator:
        return self._call(Annotator, "GET", _annotator(project_id, annotator_id))

    def update_annotator(
        self, project_id: int, annotator_id: int, changes: AnnotatorUpdate
    ) -> Annotator:
        return self._call(Annotator, "PATCH", _annotator(project_id, annotator_id), changes)

    def remove_annotator(self, project_id: int, annotator_id: int) -> Annotator:
        return self._call(Annotator, "DELETE", _annotator(project_id, annotator_id))

    def reissue_annotator_token(self, project_id: int, annotator_id: int) -> InvitedAnnotator:
        return self._call(InvitedAnnotator, "POST", f"{_annotator(project_id, annotator_id)}/token")

    def set_eligible_items(
        self, project_id: int, annotator_id: int, item_ids: list[str] | None
    ) -> Annotator:
        """Limits the annotator to these items. None lifts the limit."""
        path = f"{_annotator(project_id, annotator_id)}/eligible-items"
        return self._call(Annotator, "PUT", path, EligibleItems(item_ids=item_ids))

    def get_me(self) -> Me:
        return self._call(Me, "GET", f"{_API}/me")

    # Tasks and answers

    def next_task(self, project_id: int) -> TaskOffered | Wait | Done:
        """An annotator's next task. For a manager, the router picks the annotator too."""
        return self._call(_NextTask, "POST", f"{_project(project_id)}/next-task").root

    def answer(self, task_id: int, label: str) -> Answer:
        return self._call(Answer, "POST", f"{_API}/tasks/{task_id}/answer", Choice(label=label))

    def skip(self, task_id: int) -> Skipped:
        return self._call(Skipped, "POST", f"{_API}/tasks/{task_id}/skip")

    def list_tasks(self, project_id: int) -> Iterator[TaskRecord]:
        return self._pages(Page[TaskRecord], f"{_project(project_id)}/tasks")

    def import_answers(self, project_id: int, answers: Iterable[ImportedAnswer]) -> Added:
        """Sends answers got elsewhere, in batches. After a failure it is safe to send all again."""
        return self._add(
            f"{_project(project_id)}/answers",
            "answers",
            map(ImportedAnswer.model_validate, answers),
        )

    def list_answers(self, project_id: int) -> Iterator[Answer]:
        return self._pages(Page[Answer], f"{_project(project_id)}/answers")

    def correct_answer(self, answer_id: int, label: str) -> Answer:
        path = f"{_API}/answers/{answer_id}/correction"
        return self._call(Answer, "POST", path, Choice(label=label))

    # Review

    def list_review_queue(self, project_id: int) -> Iterator[TaskItem]:
        return self._pages(Page[TaskItem], f"{_project(project_id)}/review")

    def decide_item(self, project_id: int, item_id: str, label: str) -> ReviewDecision:
        decision = ReviewDecision(item_id=item_id, label=label)
        return self._call(ReviewDecision, "POST", f"{_project(project_id)}/review", decision)

    # Models and jobs

    def retrain(self, project_id: int) -> Job:
        return self._call(Job, "POST", f"{_project(project_id)}/retrain")

    def get_job(self, job_id: int) -> Job:
        return self._call(Job, "GET", f"{_API}/jobs/{job_id}")

    def wait_for_job(
        self, job_id: int, *, timeout: float | None = None, start_timeout: float | None = 120
    ) -> Job:
        """Returns the job once it has succeeded.

        Raises if it fails, if it is still queued after `start_timeout` seconds, or if it has not
        ended after `timeout` seconds. None is no limit.
        """
        began = time.monotonic()
        while (job := self.get_job(job_id)).state != "succeeded":
            waited = time.monotonic() - began
            _check_still_worth_waiting(job, waited, timeout, start_timeout)
            time.sleep(min(max(waited / 10, 0.02), 2))
        return job

    def predict(self, project_id: int, items: Iterable[Content]) -> list[Prediction]:
        """The classifier's prediction for each item, in order."""
        path = f"{_project(project_id)}/predict"
        contents = (
            Content(text=c.text, features=c.features) for c in map(Content.model_validate, items)
        )
        return [
            prediction
            for batch in _batches("items", contents)
            for prediction in self._call(Predictions, "POST", path, batch).predictions
        ]

    # Exports

    def label_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(f"{_project(project_id)}/export/labels")

    def answer_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(f"{_project(project_id)}/export/answers")

    def export_labels(
        self,
        project_id: int,
        file: str | os.PathLike[str],
        *,
        format: Literal["csv", "jsonl"] | None = None,
    ) -> None:
        self._save(f"{_project(project_id)}/export/labels", format, Path(file))

    def export_answers(
        self,
        project_id: int,
        file: str | os.PathLike[str],
        *,
        format: Literal["csv", "jsonl"] | None = None,
    ) -> None:
        self._save(f"{_project(project_id)}/export/answers", format, Path(file))

    # Manager tokens

    def create_token(self, name: str) -> IssuedToken:
        return self._call(IssuedToken, "POST", f"{_API}/tokens", TokenCreate(name=name))

    def list_tokens(self) -> Iterator[Token]:
        return self._pages(Page[Token], f"{_API}/tokens")

    def revoke_token(self, token_id: int) -> Token:
        return self._call(Token, "DELETE", f"{_API}/tokens/{token_id}")

    # Transport

    @contextmanager
    def _open(self, method: str, path: str, body: bytes | None = None) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, content=body, headers=self._headers) as response:
                if not response.is_success:
                    raise CrowdwiseError(_cause(response), response.status_code)
                yield response
        except httpx.RequestError as error:
            server = self._http.base_url.netloc.decode()
            unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            trouble = "cannot reach" if unreachable else "got no complete reply from"
            raise CrowdwiseError(f"{trouble} the server at {server}: {error}") from error

    def _call(
        self, shape: type[_Shape], method: str, path: str, body: BaseModel | bytes | None = None
    ) -> _Shape:
        content = _encode(body) if isinstance(body, BaseModel) else body
        with self._open(method, path, content) as response:
            try:
                return shape.model_validate_json(response.read())
            except ValidationError as error:
                raise CrowdwiseError(
                    f"cannot read the reply to {method} {path}; is this a crowdwise server?"
                ) from error

    def _pages(self, shape: type[Page[_Shape]], path: str) -> Iterator[_Shape]:
        cursor: int | None = 0
        while cursor is not None:
            page = self._call(shape, "GET", f"{path}?cursor={cursor}&limit={_PAGE_SIZE}")
            yield from page.results
            cursor = page.next_cursor

    def _add(self, path: str, key: str, entries: Iterable[BaseModel]) -> Added:
        counts = [self._call(Added, "POST", path, batch) for batch in _batches(key, entries)]
        return Added(
            added=sum(count.added for count in counts),
            duplicates=sum(count.duplicates for count in counts),
        )

    def _rows(self, path: str) -> Iterator[dict[str, Any]]:
        # Not iter_lines(), which also splits at characters that JSON leaves unescaped in text.
        with self._open("GET", f"{path}?format=jsonl") as response:
            unfinished = b""
            for chunk in response.iter_bytes():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from map(json.loads, lines)

    def _save(self, path: str, file_format: str | None, file: Path) -> None:
        file_format = file_format or ("jsonl" if file.suffix.lower() == ".jsonl" else "csv")
        # A broken download must not pass for a whole export, nor destroy the last one.
        partial = file.with_name(f"{file.name}.partial")
        try:
            with (
                self._open("GET", f"{path}?format={file_format}") as response,
                partial.open("wb") as output,
            ):
                output.writelines(response.iter_bytes())
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)


def _server_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise CrowdwiseError(f"the server's URL is invalid: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise CrowdwiseError("the server's URL must look like http://HOST:PORT or https://HOST")
    return parsed


def _headers(token: str) -> dict[str, str]:
    # Checked here because httpx would quote the token in its own error.
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise CrowdwiseError("the token is empty, or holds characters that are not printable ASCII")
    return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}


def _project(project_id: int) -> str:
    return f"{_API}/projects/{project_id}"


def _annotator(project_id: int, annotator_id: int) -> str:
    return f"{_project(project_id)}/annotators/{annotator_id}"


def _item(project_id: int, item_id: str) -> str:
    # Dots too, or the ids "." and ".." would be resolved as steps in the path.
    return f"{_project(project_id)}/items/{quote(item_id, safe='').replace('.', '%2E')}"


def _encode(body: BaseModel) -> bytes:
    # Only what the caller set, so that a PATCH can tell "leave it" from "make it null".
    return body.model_dump_json(exclude_unset=True).encode()


def _batches(key: str, entries: Iterable[BaseModel]) -> Iterator[bytes]:
    """JSON bodies `{key: [...]}`, each within the server's limits on count and size."""
    envelope = b'{"' + key.encode() + b'":[%b]}'
    batch: list[bytes] = []
    size = 0
    for entry in map(_encode, entries):
        if batch and (len(batch) == MAX_BATCH or size + len(entry) > _BATCH_BYTES):
            yield envelope % b",".join(batch)
            batch, size = [], 0
        batch.append(entry)
        size += len(entry) + 1
    if batch:
        yield envelope % b",".join(batch)


def _cause(refusal: httpx.Response) -> str:
    try:
        return Problem.model_validate_json(refusal.read()).detail
    except ValidationError:
        if refusal.has_redirect_location:
            return f"the server has moved to {refusal.headers['location']}"
        return refusal.reason_phrase or "the server gave no cause"


def _check_still_worth_waiting(
    job: Job, waited: float, timeout: float | None, start_timeout: float | None
) -> None:
    name = f"{job.kind} job {job.id}"
    if job.state == "failed":
        raise CrowdwiseError(f"{name} failed: {job.error}")
    if job.state == "queued" and start_timeout is not None and waited >= start_timeout:
        raise CrowdwiseError(
            f"{name} has not started after {start_timeout:g} seconds: "
            "no worker is running (see `crowdwise worker`), or all are busy"
        )
    if timeout is not None and waited >= timeout:
        raise CrowdwiseError(f"{name} is still {job.state} after {timeout:g} seconds")
