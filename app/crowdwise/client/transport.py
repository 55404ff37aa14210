"""Requests, replies and failures: what every part of the client shares."""

import copy
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic, sleep
from typing import IO, Any, Self, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from crowdwise.client.retries import NOT_SENT, Retries
from crowdwise.schemas.common import MAX_BATCH, Added, Page, Problem, path_step
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.questions import Value

_Shape = TypeVar("_Shape", bound=BaseModel)
_Read = TypeVar("_Read")

FilePath = str | os.PathLike[str]
Progress = Callable[[float], object]
# The class of a lone question, or values by question.
LabelOrValues = str | Mapping[str, Value | None]

# Seconds that a worker which is just starting may take to show itself.
_WORKER_START = 30
API = "/api/v1"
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


class Transport:
    def __init__(self, url: str, token: str, *, timeout: float = 120, retries: int = 4) -> None:
        self._retries = retries
        self._headers = _headers(token)
        self._owns_connections = True
        self._http = httpx2.Client(
            base_url=_server_url(url),
            timeout=timeout,
            # Servers drop a connection idle for five seconds; never reuse one as they do.
            limits=httpx2.Limits(max_keepalive_connections=20, keepalive_expiry=2),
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
        """Raises unless the server can serve requests. It asks once."""
        self._call(_Health, "GET", "/health")

    def get_job(self, job_id: int) -> Job:
        return self._call(Job, "GET", f"{API}/jobs/{job_id}")

    def wait_for_job(
        self,
        job_id: int,
        *,
        timeout: float | None = None,
        start_timeout: float | None = 120,
        on_progress: Progress | None = None,
    ) -> Job:
        """Returns the job once it has succeeded.

        Raises if it fails, if no worker is running, if it is still queued after `start_timeout`
        seconds, or if it has not ended after `timeout` seconds.
        None is no limit. `on_progress` hears 0 to 1.
        """
        began, failed = monotonic(), False
        try:
            while (job := self.get_job(job_id)).state != "succeeded":
                failed = job.state == "failed"
                if on_progress:
                    on_progress(job.progress)
                waited = monotonic() - began
                _check_still_worth_waiting(job, waited, timeout, start_timeout)
                sleep(min(max(waited / 10, 0.02), 2))
        except (CrowdwiseError, KeyboardInterrupt) as end:
            if not (failed or getattr(end, "status", None) == 404):
                end.add_note(f"Job {job_id} is not cancelled: the server goes on with it.")
            raise
        return job

    def _send(
        self,
        method: str,
        path: str,
        read: Callable[[httpx2.Response], _Read],
        body: bytes | None = None,
        **form: Any,
    ) -> _Read:
        """What `read` makes of the reply. If that breaks off, it may be given another."""
        retries = Retries(method, path, self._retries)
        headers = self._headers | retries.headers
        headers |= {} if form else {"Content-Type": "application/json"}
        while True:
            try:
                with self._http.stream(method, path, content=body, headers=headers, **form) as got:
                    if got.is_success:
                        return read(got)
                    if (wait := retries.after_refusal(got)) is None:
                        raise CrowdwiseError(_cause(got), got.status_code)
            except httpx2.RequestError as error:
                if (wait := retries.after_error(error)) is None:
                    server = self._http.base_url.netloc.decode()
                    sent = not isinstance(error, NOT_SENT)
                    trouble = "got no complete reply from" if sent else "cannot reach"
                    raise CrowdwiseError(f"{trouble} the server at {server}: {error}") from error
            sleep(wait)

    def _call(
        self,
        shape: type[_Shape],
        method: str,
        path: str,
        body: BaseModel | bytes | None = None,
        **form: Any,
    ) -> _Shape:
        content = _encode(body) if isinstance(body, BaseModel) else body
        reply = self._send(method, path, httpx2.Response.read, content, **form)
        try:
            return shape.model_validate_json(reply)
        except ValidationError as error:
            raise CrowdwiseError(
                f"cannot read the reply to {method} {path}; is this a crowdwise server?"
            ) from error

    def _pages(self, shape: type[Page[_Shape]], path: str, **filters: Any) -> Iterator[_Shape]:
        given = {name: value for name, value in filters.items() if value is not None}
        cursor: int | None = 0
        while cursor is not None:
            query = httpx2.QueryParams(cursor=cursor, limit=_PAGE_SIZE, **given)
            page = self._call(shape, "GET", f"{path}?{query}")
            yield from page.results
            cursor = page.next_cursor

    def _add(self, path: str, key: str, entries: Iterable[BaseModel]) -> Added:
        counts = [self._call(Added, "POST", path, batch) for batch in batches(key, entries)]
        return Added(
            added=sum(count.added for count in counts),
            duplicates=sum(count.duplicates for count in counts),
        )

    def _rows(self, path: str) -> Iterator[dict[str, Any]]:
        with self._fetched(f"{path}?format=jsonl") as file:
            yield from map(json.loads, file)

    @contextmanager
    def _fetched(self, path: str) -> Iterator[IO[bytes]]:
        """The whole reply, since a download cannot start again once a part has been used."""
        with TemporaryFile() as file:
            self._fill(file, path)
            file.seek(0)
            yield file

    def _fill(self, file: IO[bytes], path: str, on_progress: Progress | None = None) -> None:
        def write(response: httpx2.Response) -> None:
            file.seek(0)
            file.truncate()
            for chunk in response.iter_bytes():
                file.write(chunk)
                if on_progress:
                    on_progress(file.tell())

        self._send("GET", path, write)

    def _download(self, path: str, file: FilePath, on_progress: Progress | None = None) -> None:
        """`on_progress` hears the bytes received so far."""
        # A broken download must not pass for a whole one, nor destroy the last.
        partial = Path(f"{os.fspath(file)}.partial")
        if not partial.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {partial.parent}")
        try:
            with partial.open("wb") as output:
                self._fill(output, path, on_progress)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)

    def _upload(self, shape: type[_Shape], path: str, file: FilePath, **form: str) -> _Shape:
        with Path(file).open("rb") as content:
            return self._call(
                shape, "POST", path, data=form, files={"file": (Path(file).name, content)}
            )


def _server_url(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url)
        host = parsed.host
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise CrowdwiseError(f"the server's URL is invalid: {error}") from error
    if parsed.scheme not in ("http", "https") or not host:
        raise CrowdwiseError("the server's URL must look like http://HOST:PORT or https://HOST")
    return parsed


def _headers(token: str) -> dict[str, str]:
    # Checked here because httpx2 would quote the token in its own error.
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise CrowdwiseError("the token is empty, or holds characters that are not printable ASCII")
    return {"Authorization": f"Bearer {token}"}


def project_path(project_id: int) -> str:
    return f"{API}/projects/{project_id}"


def annotator_path(project_id: int, annotator_id: int) -> str:
    return f"{project_path(project_id)}/annotators/{annotator_id}"


def item_path(project_id: int, item_id: str) -> str:
    return f"{project_path(project_id)}/items/{path_step(item_id)}"


def with_query(path: str, **values: object) -> str:
    """Those that are None are left out."""
    given = {name: str(value) for name, value in values.items() if value is not None}
    return f"{path}?{httpx2.QueryParams(given)}" if given else path


def said(label: LabelOrValues) -> dict[str, Any]:
    """The field of a request that holds it."""
    return {"values" if isinstance(label, Mapping) else "label": label}


def _encode(body: BaseModel) -> bytes:
    # Only what the caller set, so that a PATCH can tell "leave it" from "make it null".
    return body.model_dump_json(exclude_unset=True).encode()


def batches(key: str, entries: Iterable[BaseModel], **shared: str) -> Iterator[bytes]:
    """JSON bodies `{**shared, key: [...]}`, each within the server's limits on count and size."""
    opening = json.dumps({**shared, key: []}).encode().removesuffix(b"]}")
    batch: list[bytes] = []
    size = 0
    for entry in map(_encode, entries):
        if batch and (len(batch) == MAX_BATCH or size + len(entry) > _BATCH_BYTES):
            yield opening + b",".join(batch) + b"]}"
            batch, size = [], 0
        batch.append(entry)
        size += len(entry) + 1
    if batch:
        yield opening + b",".join(batch) + b"]}"


def _cause(refusal: httpx2.Response) -> str:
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
    if job.warning and start_timeout is not None and waited >= min(start_timeout, _WORKER_START):
        raise CrowdwiseError(f"{name} is waiting: {job.warning}")
    if job.state == "queued" and start_timeout is not None and waited >= start_timeout:
        raise CrowdwiseError(
            f"{name} has not started after {start_timeout:g} seconds: "
            "no worker is running (see `crowdwise worker`), or all are busy"
        )
    if timeout is not None and waited >= timeout:
        raise CrowdwiseError(f"{name} is still {job.state} after {timeout:g} seconds")
