"""The client and a real server, with a gateway between them that fails."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crowdwise.client import Client, CrowdwiseError, transport
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate
from tests.support.files import picture


class Gateway(BaseHTTPRequestHandler):
    """Each of the server's `faults` spoils one reply, once the request has taken effect."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, wait = self.server.faults.pop(0) if self.server.faults else (None, None)
        content = b""
        if status != 429:
            url, headers = self.server.behind + self.path, dict(self.headers)
            reply = self.server.http.request(self.command, url, content=body, headers=headers)
            content = reply.content
        if status == "silence":
            return
        self.send_response(status if type(status) is int else reply.status_code)
        self.send_header("Content-Length", str(len(content)))
        if wait:
            self.send_header("Retry-After", wait)
        self.end_headers()
        self.wfile.write(content[: len(content) * 2 // 3] if status == "cut" else content)

    do_GET = do_POST = relay  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(transport, "sleep", seconds.append)
    return seconds


@pytest.fixture
def failing(http, server, waits):
    """Gives a client that meets these faults: each a status, "cut" or "silence"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        gateway.behind, gateway.http = server.url, http
        threading.Thread(target=gateway.serve_forever, args=(0.01,), daemon=True).start()
        with Client(f"http://127.0.0.1:{gateway.server_port}", server.token) as client:

            def meeting(*faults, retry_after=None):
                gateway.faults = [(fault, retry_after) for fault in faults]
                waits.clear()
                return client

            yield meeting
        gateway.shutdown()


def test_a_lost_reply_makes_nothing_twice(failing, project):
    new = ProjectCreate(name="Made once", classes=["a", "b"], budget="1")
    made = failing(502, "silence", 503, 504).create_project(new)
    assert [p.id for p in failing().list_projects() if p.name == new.name] == [made.id]

    invited = failing("cut").add_annotator(project.id, AnnotatorCreate(name="Ann", price="1"))
    task = failing().with_token(invited.token).next_task(project.id).task
    failing("silence").with_token(invited.token).answer(task.id, "spam")
    failing(504).add_or_update_items(project.id, [ItemCreate(id="new")])
    assert project.state("spent", "item_count") == ("1.00", 2)


def test_what_could_be_done_twice_is_not_repeated(failing, new_project, waits):
    project = new_project(items=9)
    for count, fault in enumerate([502, 503, 504, "cut", "silence"], start=1):
        project.hire()
        with pytest.raises(CrowdwiseError):
            failing(fault).next_task(project.id)
        assert (len(project.listed("tasks")), waits) == (count, [])


def test_a_download_that_breaks_starts_again(failing, new_project, tmp_path):
    project = new_project(items=9)
    failing("cut", 503).export_labels(project.id, tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_bytes() == project.get("export/labels").content
    assert list(failing("cut").label_rows(project.id)) == project.export("labels")
    assert failing("cut").label_table(project.id).num_rows == 9


def test_a_file_that_was_turned_away_is_sent_whole_when_the_server_says(
    failing, project, waits, tmp_path
):
    (tmp_path / "dot.png").write_bytes(content := picture())
    stored = failing(429, retry_after="40").upload_picture(project.id, tmp_path / "dot.png")
    assert waits == [40]
    assert failing("cut").get_picture(project.id, stored.digest) == content


def test_it_gives_up_with_the_last_cause(failing, project, waits):
    for faults, retry_after, tries_again in [
        ([503] * 5, "nonsense", 4),
        ([503], "Fri, 01 Jan 2100 00:00:00 GMT", 0),
        ([500], None, 0),
    ]:
        with pytest.raises(CrowdwiseError) as error:
            failing(*faults, retry_after=retry_after).get_project(project.id)
        assert (error.value.status, len(waits), sorted(waits)) == (faults[0], tries_again, waits)


def test_anything_is_tried_again_on_a_server_that_was_not_reached(waits):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{unheard.getsockname()[1]}", "token", retries=2)
        with pytest.raises(CrowdwiseError, match="cannot reach"):
            client.next_task(1)
    assert len(waits) == 2
