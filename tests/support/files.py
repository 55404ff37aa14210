"""Small files to upload, and the uploading."""

import copy
import io
import json
import zipfile

import httpx2
from PIL import Image

from crowdwise.jobs.runner import run_pending
from tests.support.api import ok


def picture(colour="red", kind="PNG", size=(8, 8)) -> bytes:
    content = io.BytesIO()
    Image.new("RGB", size, colour).save(content, kind)
    return content.getvalue()


def zipped(files: dict[str, bytes | str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def upload(caller, path: str, content: bytes | str, filename="mail.csv", **form) -> httpx2.Response:
    full = path if path.startswith("/") else f"{caller.home}/{path}"
    return caller.http.post(
        f"{caller.url}/api/v1{full}",
        headers={"Authorization": f"Bearer {caller.token}"},
        files={"file": (filename, content)},
        data=form,
    )


def finished(project, queued: httpx2.Response) -> dict:
    """The job, once it has ended. This and the rest need a server in this process."""
    job = ok(queued, 202)
    run_pending(project.server.database)
    return ok(project.get(f"/jobs/{job['id']}"))


def import_file(project, content, name="mail.csv", path="imports", **options) -> dict:
    form = {"options": json.dumps(options)} if options else {}
    return finished(project, upload(project, path, content, name, **form))


def restore(beside, archive: bytes, **form):
    """The archive's project, made on the server of the project `beside`."""
    job = finished(beside, upload(beside, "/restores", archive, "project.zip", **form))
    assert job["state"] == "succeeded", job["error"]
    project = copy.copy(beside)
    project.id = job["result"]["project_id"]
    project.home = f"/projects/{project.id}"
    return project


def restored(project):
    """A copy of the project, by way of its archive."""
    return restore(project, project.get("archive").content)
