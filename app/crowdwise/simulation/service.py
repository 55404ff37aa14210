"""The part of the client that a simulation needs, so that something else can stand in for it."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from crowdwise.schemas.annotators import AnnotatorCreate, InvitedAnnotator
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import Project, ProjectCreate
from crowdwise.schemas.questions import Value
from crowdwise.schemas.tasks import Done, TaskOffered, Wait


class Service(Protocol):
    """Methods of `Client`. A reply typed `object` is not read."""

    def with_token(self, token: str, /) -> "Service": ...

    def create_project(self, project: ProjectCreate, /) -> Project: ...

    def get_project(self, project_id: int, /) -> Project: ...

    def add_items(self, project_id: int, items: Iterable[ItemCreate], /) -> object: ...

    def upload_picture(self, project_id: int, file: Path, /) -> object: ...

    def add_annotator(self, project_id: int, annotator: AnnotatorCreate, /) -> InvitedAnnotator: ...

    def set_eligible_items(
        self, project_id: int, annotator_id: int, item_ids: list[str] | None, /
    ) -> object: ...

    def import_answers(self, project_id: int, answers: Iterable[ImportedAnswer], /) -> object: ...

    def next_task(self, project_id: int, /) -> TaskOffered | Wait | Done: ...

    def answer(self, task_id: int, label: str | Mapping[str, Value], /) -> object: ...

    def retrain(self, project_id: int, /) -> Job: ...

    def wait_for_job(self, job_id: int, /) -> object: ...

    def label_rows(self, project_id: int, /) -> Iterator[dict[str, Any]]: ...


def finish_retrains(manager: Service, project_id: int) -> Project:
    """The project, once no retrain is pending. Waiting is what makes a run repeatable."""
    while (project := manager.get_project(project_id)).retrain_job_id is not None:
        manager.wait_for_job(project.retrain_job_id)
    return project
