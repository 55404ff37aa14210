"""What leaves a project: exports, payouts and archives.

A download's `on_progress` hears the bytes received so far.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crowdwise.client.transport import API, FilePath, Progress, Transport, project_path, with_query
from crowdwise.schemas.archives import Restored
from crowdwise.schemas.common import Page
from crowdwise.schemas.exports import SUFFIXES, ExportFormat
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.payouts import Owed, Payout, PayoutCreate, RecordedPayout


class Outputs(Transport):
    def label_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(_export_path(project_id, "labels"))

    def answer_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(_export_path(project_id, "answers"))

    def export_labels(
        self,
        project_id: int,
        file: FilePath,
        *,
        format: ExportFormat | None = None,
        on_progress: Progress | None = None,
    ) -> None:
        """With no `format`, the file's suffix decides, and an unknown one means CSV."""
        self._save(_export_path(project_id, "labels"), format, file, on_progress)

    def export_certified_labels(
        self,
        project_id: int,
        certificate_id: int,
        file: FilePath,
        *,
        format: ExportFormat | None = None,
        on_progress: Progress | None = None,
    ) -> None:
        path = _export_path(project_id, "labels")
        self._save(path, format, file, on_progress, certificate=certificate_id)

    def export_answers(
        self,
        project_id: int,
        file: FilePath,
        *,
        format: ExportFormat | None = None,
        on_progress: Progress | None = None,
    ) -> None:
        self._save(_export_path(project_id, "answers"), format, file, on_progress)

    def export_crowd_kit(
        self,
        project_id: int,
        file: FilePath,
        *,
        format: ExportFormat | None = None,
        on_progress: Progress | None = None,
        question: str | None = None,
    ) -> None:
        path = _export_path(project_id, "crowd-kit")
        self._save(path, format, file, on_progress, question=question or None)

    def export_label_studio(
        self, project_id: int, file: FilePath, *, on_progress: Progress | None = None
    ) -> None:
        self._download(_export_path(project_id, "label-studio"), file, on_progress)

    def export_label_studio_config(self, project_id: int, file: FilePath) -> None:
        self._download(_export_path(project_id, "label-studio-config"), file)

    def get_owed(self, project_id: int) -> Owed:
        return self._call(Owed, "GET", f"{project_path(project_id)}/owed")

    def record_payout(self, project_id: int, payout: PayoutCreate) -> RecordedPayout:
        """Safe to send again: a known `reference` gives the batch that has it."""
        return self._call(RecordedPayout, "POST", _payouts_path(project_id), payout)

    def list_payouts(self, project_id: int) -> Iterator[Payout]:
        return self._pages(Page[Payout], _payouts_path(project_id))

    def get_payout(self, project_id: int, payout_id: int) -> Payout:
        return self._call(Payout, "GET", f"{_payouts_path(project_id)}/{payout_id}")

    def export_payout(
        self, project_id: int, payout_id: int, file: FilePath, *, format: ExportFormat | None = None
    ) -> None:
        self._save(f"{_payouts_path(project_id)}/{payout_id}/export", format, file, None)

    def download_archive(
        self, project_id: int, file: FilePath, *, on_progress: Progress | None = None
    ) -> None:
        self._download(f"{project_path(project_id)}/archive", file, on_progress)

    def restore_archive(
        self, file: FilePath, *, name: str | None = None, on_progress: Progress | None = None
    ) -> Restored:
        """Returns once the new project exists. Its labels are final after `retrain_job_id`."""
        form = {} if name is None else {"name": name}
        job = self._upload(Job, f"{API}/restores", file, **form)
        # The server has the file and will restore it, so giving up would only invite a second copy.
        job = self.wait_for_job(job.id, start_timeout=None, on_progress=on_progress)
        return Restored.model_validate(job.result)

    def _save(
        self,
        path: str,
        file_format: str | None,
        file: FilePath,
        on_progress: Progress | None,
        **query: object,
    ) -> None:
        suffix = Path(file).suffix.lower().removeprefix(".")
        file_format = file_format or (suffix if suffix in SUFFIXES else "csv")
        self._download(with_query(path, format=file_format, **query), file, on_progress)


def _export_path(project_id: int, table: str) -> str:
    return f"{project_path(project_id)}/export/{table}"


def _payouts_path(project_id: int) -> str:
    return f"{project_path(project_id)}/payouts"
