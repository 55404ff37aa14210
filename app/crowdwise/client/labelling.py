"""Projects, items, annotators and tasks."""

from collections.abc import Iterable, Iterator

import httpx2
from pydantic import RootModel

from crowdwise.client.transport import (
    API,
    LabelOrValues,
    Transport,
    annotator_path,
    item_path,
    project_path,
    said,
)
from crowdwise.schemas.annotators import (
    Annotator,
    AnnotatorCreate,
    AnnotatorUpdate,
    EligibleItems,
    InvitedAnnotator,
    Me,
)
from crowdwise.schemas.answers import Answer, Choice, ImportedAnswer
from crowdwise.schemas.classes import Merge, NewClass, Renaming
from crowdwise.schemas.common import MAX_BATCH, Added, Page, path_step
from crowdwise.schemas.items import (
    Item,
    ItemCreate,
    ItemDetail,
    ItemFilter,
    ItemOrder,
    ItemUpdate,
    Withdrawal,
    Withdrawn,
)
from crowdwise.schemas.persons import KnownPerson, PersonalLink, WayIn, Whose
from crowdwise.schemas.projects import LedgerEntry, Project, ProjectCreate, ProjectUpdate
from crowdwise.schemas.questions import QuestionCreate, QuestionUpdate
from crowdwise.schemas.review import Flag, FlagCreate
from crowdwise.schemas.tasks import Done, NextTask, Skipped, TaskOffered, TaskRecord, Wait

_NextTask = RootModel[NextTask]


def _class_path(project_id: int, name: str) -> str:
    return f"{project_path(project_id)}/classes/{path_step(name)}"


class Labelling(Transport):
    # Projects

    def create_project(self, project: ProjectCreate) -> Project:
        return self._call(Project, "POST", f"{API}/projects", project)

    def list_projects(self) -> Iterator[Project]:
        return self._pages(Page[Project], f"{API}/projects")

    def get_project(self, project_id: int) -> Project:
        return self._call(Project, "GET", project_path(project_id))

    def update_project(self, project_id: int, changes: ProjectUpdate) -> Project:
        return self._call(Project, "PATCH", project_path(project_id), changes)

    def list_ledger(self, project_id: int) -> Iterator[LedgerEntry]:
        return self._pages(Page[LedgerEntry], f"{project_path(project_id)}/ledger")

    # Questions and classes

    def add_question(self, project_id: int, question: QuestionCreate) -> Project:
        return self._call(Project, "POST", f"{project_path(project_id)}/questions", question)

    def update_question(self, project_id: int, name: str, changes: QuestionUpdate) -> Project:
        path = f"{project_path(project_id)}/questions/{path_step(name)}"
        return self._call(Project, "PATCH", path, changes)

    def add_class(self, project_id: int, name: str, *, question: str | None = None) -> Project:
        return self._call(
            Project,
            "POST",
            f"{project_path(project_id)}/classes",
            NewClass(name=name, question=question),
        )

    def rename_class(
        self, project_id: int, name: str, new_name: str, *, question: str | None = None
    ) -> Project:
        return self._call(
            Project,
            "PATCH",
            _class_path(project_id, name),
            Renaming(name=new_name, question=question),
        )

    def merge_classes(
        self, project_id: int, name: str, into: str, *, question: str | None = None
    ) -> Project:
        path = f"{project_path(project_id)}/class-merges"
        return self._call(Project, "POST", path, Merge(name=name, into=into, question=question))

    def remove_class(self, project_id: int, name: str, *, question: str | None = None) -> Project:
        path = httpx2.URL(_class_path(project_id, name))
        asked = path if question is None else path.copy_add_param("question", question)
        return self._call(Project, "DELETE", str(asked))

    # Items

    def add_items(self, project_id: int, items: Iterable[ItemCreate]) -> Added:
        """Sends any number of items, in batches. After a failure it is safe to send all again."""
        return self._add(
            f"{project_path(project_id)}/items", "items", map(ItemCreate.model_validate, items)
        )

    def list_items(
        self, project_id: int, where: ItemFilter | None = None, *, sort: ItemOrder | None = None
    ) -> Iterator[Item]:
        path = f"{project_path(project_id)}/items"
        return self._pages(Page[Item], path, sort=sort, **dict(where or {}))

    def get_item(self, project_id: int, item_id: str) -> ItemDetail:
        return self._call(ItemDetail, "GET", item_path(project_id, item_id))

    def update_item(self, project_id: int, item_id: str, changes: ItemUpdate) -> ItemDetail:
        return self._call(ItemDetail, "PATCH", item_path(project_id, item_id), changes)

    def withdraw_items(
        self, project_id: int, item_ids: Iterable[str], *, withdrawn: bool = True
    ) -> int:
        """Gives how many changed. `withdrawn=False` puts them back."""
        path, names = f"{project_path(project_id)}/withdrawals", list(item_ids)
        bodies = (
            Withdrawal(item_ids=names[start : start + MAX_BATCH], withdrawn=withdrawn)
            for start in range(0, len(names), MAX_BATCH)
        )
        return sum(self._call(Withdrawn, "POST", path, body).changed for body in bodies)

    # Annotators

    def add_annotator(self, project_id: int, annotator: AnnotatorCreate) -> InvitedAnnotator:
        return self._call(
            InvitedAnnotator, "POST", f"{project_path(project_id)}/annotators", annotator
        )

    def list_annotators(self, project_id: int) -> Iterator[Annotator]:
        return self._pages(Page[Annotator], f"{project_path(project_id)}/annotators")

    def get_annotator(self, project_id: int, annotator_id: int) -> Annotator:
        return self._call(Annotator, "GET", annotator_path(project_id, annotator_id))

    def update_annotator(
        self, project_id: int, annotator_id: int, changes: AnnotatorUpdate
    ) -> Annotator:
        return self._call(Annotator, "PATCH", annotator_path(project_id, annotator_id), changes)

    def remove_annotator(self, project_id: int, annotator_id: int) -> Annotator:
        return self._call(Annotator, "DELETE", annotator_path(project_id, annotator_id))

    def reissue_annotator_token(self, project_id: int, annotator_id: int) -> InvitedAnnotator:
        return self._call(
            InvitedAnnotator, "POST", f"{annotator_path(project_id, annotator_id)}/token"
        )

    def list_known_people(self, project_id: int) -> Iterator[KnownPerson]:
        """Each `annotator_id` can be a new annotator's `same_as`."""
        return self._pages(Page[KnownPerson], f"{project_path(project_id)}/known-people")

    def make_personal_link(self, project_id: int, annotator_id: int) -> PersonalLink:
        path = f"{annotator_path(project_id, annotator_id)}/personal-link"
        return self._call(PersonalLink, "POST", path)

    def get_annotator_sign_in(self, project_id: int, annotator_id: int) -> WayIn:
        return self._call(WayIn, "GET", f"{annotator_path(project_id, annotator_id)}/sign-in")

    def set_annotator_sign_in(
        self,
        project_id: int,
        annotator_id: int,
        *,
        email: str | None = None,
        same_as: int | None = None,
    ) -> WayIn:
        path = f"{annotator_path(project_id, annotator_id)}/sign-in"
        return self._call(WayIn, "PUT", path, Whose(email=email, same_as=same_as))

    def end_annotator_sign_in(self, project_id: int, annotator_id: int) -> WayIn:
        return self._call(WayIn, "DELETE", f"{annotator_path(project_id, annotator_id)}/sign-in")

    def set_eligible_items(
        self, project_id: int, annotator_id: int, item_ids: list[str] | None
    ) -> Annotator:
        """Limits the annotator to these items. None lifts the limit."""
        path = f"{annotator_path(project_id, annotator_id)}/eligible-items"
        return self._call(Annotator, "PUT", path, EligibleItems(item_ids=item_ids))

    def get_me(self) -> Me:
        return self._call(Me, "GET", f"{API}/me")

    # Tasks and answers

    def next_task(self, project_id: int) -> TaskOffered | Wait | Done:
        """An annotator's next task. For a manager, the router picks the annotator too."""
        return self._call(_NextTask, "POST", f"{project_path(project_id)}/next-task").root

    def answer(self, task_id: int, label: LabelOrValues) -> Answer:
        return self._call(Answer, "POST", f"{API}/tasks/{task_id}/answer", Choice(**said(label)))

    def skip(self, task_id: int) -> Skipped:
        return self._call(Skipped, "POST", f"{API}/tasks/{task_id}/skip")

    def flag(self, task_id: int, comment: str) -> Flag:
        return self._call(Flag, "POST", f"{API}/tasks/{task_id}/flag", FlagCreate(comment=comment))

    def list_tasks(self, project_id: int, *, item_id: str | None = None) -> Iterator[TaskRecord]:
        return self._pages(Page[TaskRecord], f"{project_path(project_id)}/tasks", item_id=item_id)

    def import_answers(self, project_id: int, answers: Iterable[ImportedAnswer]) -> Added:
        """Sends answers got elsewhere, in batches. After a failure it is safe to send all again."""
        return self._add(
            f"{project_path(project_id)}/answers",
            "answers",
            map(ImportedAnswer.model_validate, answers),
        )

    def list_answers(self, project_id: int, *, item_id: str | None = None) -> Iterator[Answer]:
        return self._pages(Page[Answer], f"{project_path(project_id)}/answers", item_id=item_id)

    def correct_answer(self, answer_id: int, label: LabelOrValues) -> Answer:
        path = f"{API}/answers/{answer_id}/correction"
        return self._call(Answer, "POST", path, Choice(**said(label)))
