"""What leaves a project."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from crowdwise.client.transport import Transport, project_path


class Outputs(Transport):
    def label_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(f"{project_path(project_id)}/export/labels")

    def answer_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        return self._rows(f"{project_path(project_id)}/export/answers")

    def export_labels(
        self,
        project_id: int,
        file: str | os.PathLike[str],
        *,
        format: Literal["csv", "jsonl"] | None = None,
    ) -> None:
        self._save(f"{project_path(project_id)}/export/labels", format, Path(file))

    def export_answers(
        self,
        project_id: int,
        file: str | os.PathLike[str],
        *,
        format: Literal["csv", "jsonl"] | None = None,
    ) -> None:
        self._save(f"{project_path(project_id)}/export/answers", format, Path(file))

    def _save(self, path: str, file_format: str | None, file: Path) -> None:
        file_format = file_format or ("jsonl" if file.suffix.lower() == ".jsonl" else "csv")
        self._download(f"{path}?format={file_format}", file)
