"""Files and pictures that go into a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from crowdwise.client.transport import API, FilePath, Progress, Transport, project_path
from crowdwise.schemas.imports import Imported, ImportOptions, Preview
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.pictures import Picture


class Imports(Transport):
    def preview_file(
        self,
        file: FilePath,
        options: ImportOptions | None = None,
        *,
        on_progress: Progress | None = None,
    ) -> Preview:
        """What importing this file or folder would add. Nothing is added."""
        return Preview.model_validate(self._run(f"{API}/previews", file, options, on_progress))

    def preview_import(
        self,
        project_id: int,
        file: FilePath,
        options: ImportOptions | None = None,
        *,
        on_progress: Progress | None = None,
    ) -> Preview:
        """As `preview_file`, with what is new to the project, the same and changed."""
        path = f"{project_path(project_id)}/previews"
        return Preview.model_validate(self._run(path, file, options, on_progress))

    def import_file(
        self,
        project_id: int,
        file: FilePath,
        options: ImportOptions | None = None,
        *,
        on_progress: Progress | None = None,
    ) -> Imported:
        """Adds all of a file, a zip or a folder of pictures, or raises and adds nothing.

        For a later version of a file, pass `ImportOptions(on_change="update")`, or "skip".
        """
        path = f"{project_path(project_id)}/imports"
        return Imported.model_validate(self._run(path, file, options, on_progress))

    def upload_picture(self, project_id: int, file: FilePath) -> Picture:
        return self._upload(Picture, f"{project_path(project_id)}/pictures", file)

    def get_picture(self, project_id: int, digest: str) -> bytes:
        path = f"{project_path(project_id)}/pictures/{digest}"
        return self._send("GET", path, lambda response: response.read())

    def _run(
        self, path: str, file: FilePath, options: ImportOptions | None, on_progress: Progress | None
    ) -> dict[str, Any] | None:
        form = (options or ImportOptions()).model_dump_json(exclude_unset=True)
        with _as_one_file(Path(file)) as sent:
            job = self._upload(Job, path, sent, options=form)
        return self.wait_for_job(job.id, start_timeout=None, on_progress=on_progress).result


@contextmanager
def _as_one_file(source: Path) -> Iterator[Path]:
    """A folder goes as the zip that a file manager would make of it, less its hidden files."""
    if not source.is_dir():
        yield source
        return
    name = source.resolve().name
    with TemporaryDirectory(prefix="crowdwise-") as scratch:
        packed = Path(scratch) / f"{name}.zip"
        with ZipFile(packed, "w", strict_timestamps=False) as archive:
            for file in sorted(source.rglob("*")):
                within = file.relative_to(source)
                if file.is_file() and not any(step.startswith(".") for step in within.parts):
                    archive.write(file, name.lstrip(".") / within)
        yield packed
