"""The service without HTTP: the same transactions and the same jobs, called directly."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crowdwise.db import migrate, rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Annotator, now
from crowdwise.formats.pictures.decoding import identify
from crowdwise.jobs.runner import run_pending
from crowdwise.schemas.annotators import AnnotatorCreate, InvitedAnnotator
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.items import Content, ItemCreate, Prediction
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.language_models import LanguageModel
from crowdwise.schemas.predictions import PredictionBatch
from crowdwise.schemas.projects import Project, ProjectCreate
from crowdwise.schemas.questions import Value
from crowdwise.schemas.tasks import Done, TaskOffered, Wait
from crowdwise.services.accounts import tokens
from crowdwise.services.common import jobs, pictures
from crowdwise.services.people import annotators
from crowdwise.services.projects import imported_predictions, items, predictions, projects
from crowdwise.services.selection import retrains
from crowdwise.services.transfer import exports, imported_answers
from crowdwise.services.work import routing, tasks


@dataclass(frozen=True)
class LocalService:
    database: Database
    annotator_id: int | None = None
    """None for the manager."""

    def with_token(self, token: str) -> "LocalService":
        with self.database.read() as db:
            return LocalService(self.database, tokens.identify(db, token).annotator_id)

    def create_project(self, project: ProjectCreate) -> Project:
        with self.database.write() as db:
            return projects.create(db, project)

    def get_project(self, project_id: int) -> Project:
        with self.database.write() as db:
            return projects.get(db, project_id)

    def add_items(self, project_id: int, new: Iterable[ItemCreate]) -> None:
        with self.database.write() as db:
            items.add(db, project_id, list(new))

    def upload_picture(self, project_id: int, file: Path) -> None:
        content = file.read_bytes()
        with self.database.write() as db:
            pictures.store(db, project_id, content, identify(content))

    def add_annotator(self, project_id: int, annotator: AnnotatorCreate) -> InvitedAnnotator:
        with self.database.write() as db:
            return annotators.add(db, project_id, annotator, public_url="")

    def mark_as_model(self, project_id: int, annotator_id: int) -> None:
        """It is never due a call, since the simulation answers for it."""
        llm = LanguageModel(base_url="http://127.0.0.1/v1", model="simulated").model_dump()
        with self.database.write() as db:
            rows.change(db, Annotator, annotator_id, llm=llm, retry_at=now() + timedelta(days=365))
            annotators.roster_changed(db, project_id)

    def set_eligible_items(self, project_id: int, annotator_id: int, ids: list[str] | None) -> None:
        with self.database.write() as db:
            annotators.limit_to(db, project_id, annotator_id, ids)

    def import_answers(self, project_id: int, answers: Iterable[ImportedAnswer]) -> None:
        with self.database.write() as db:
            imported_answers.add(db, project_id, list(answers))

    def add_predictions(self, project_id: int, batch: PredictionBatch) -> None:
        with self.database.write() as db:
            imported_predictions.add(db, project_id, batch)

    def next_task(self, project_id: int) -> TaskOffered | Wait | Done:
        with self.database.write() as db:
            if self.annotator_id is None:
                return routing.assign(db, project_id)
            return routing.pull(db, project_id, self.annotator_id)

    def answer(self, task_id: int, label: str | Mapping[str, Value]) -> None:
        assert self.annotator_id is not None, "only annotators answer"
        with self.database.write() as db:
            tasks.answer(db, task_id, self.annotator_id, label)

    def retrain(self, project_id: int) -> Job:
        with self.database.write() as db:
            return jobs.get(db, retrains.request(db, project_id))

    def wait_for_job(self, job_id: int) -> None:
        run_pending(self.database)
        with self.database.read() as db:
            job = jobs.get(db, job_id)
        # Figures from a stand-in for the sentence model would pass for the default's.
        if trouble := job.error or "; ".join((job.result or {}).get("warnings", [])):
            raise RuntimeError(f"job {job_id} failed: {trouble}")

    def predict(self, project_id: int, contents: Sequence[Content]) -> list[Prediction]:
        return predictions.predict(self.database, project_id, contents).predictions

    def label_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        table = exports.labels(self.database, project_id, nested=True)
        return (dict(zip(table.columns, row, strict=True)) for row in table.rows)

    def answer_rows(self, project_id: int) -> Iterator[dict[str, Any]]:
        table = exports.answers(self.database, project_id)
        return (dict(zip(table.columns, row, strict=True)) for row in table.rows)


@contextmanager
def throwaway_service() -> Iterator[LocalService]:
    with TemporaryDirectory(prefix="crowdwise-benchmark-") as folder:
        database = Database(f"sqlite:///{Path(folder) / 'benchmark.sqlite3'}", durable=False)
        try:
            migrate.upgrade(database)
            yield LocalService(database)
        finally:
            database.close()
