"""Undoing imports, rejecting answers, acting on many items, and deleting projects."""

from collections.abc import Iterator
from decimal import Decimal

import httpx2

from crowdwise.client.transport import Transport, annotator_path, project_path
from crowdwise.schemas.annotators import Annotator
from crowdwise.schemas.answers import Reinstated, Rejected, Rejection
from crowdwise.schemas.common import Page
from crowdwise.schemas.erasures import Erased, ItemErasure, PersonErasure
from crowdwise.schemas.imports import PastImport
from crowdwise.schemas.items import BulkAction, BulkOutcome, ItemCount, ItemFilter
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import InstructionsHistory, InstructionsVersion


def _answer_rejection(project_id: int, answer_id: int) -> str:
    return f"{project_path(project_id)}/answers/{answer_id}/rejection"


class TakingBack(Transport):
    def list_imports(self, project_id: int) -> Iterator[PastImport]:
        return self._pages(Page[PastImport], f"{project_path(project_id)}/imports")

    def undo_import(self, project_id: int, import_id: int) -> PastImport:
        """Removes what the import added, and waits until that is done."""
        job = self._call(Job, "DELETE", f"{project_path(project_id)}/imports/{import_id}")
        return PastImport.model_validate(self.wait_for_job(job.id, start_timeout=None).result)

    def reject_answer(self, project_id: int, answer_id: int, *, pay: bool) -> Rejected:
        path = _answer_rejection(project_id, answer_id)
        return self._call(Rejected, "POST", path, Rejection(pay=pay))

    def reinstate_answer(self, project_id: int, answer_id: int) -> Reinstated:
        return self._call(Reinstated, "DELETE", _answer_rejection(project_id, answer_id))

    def reject_annotator(self, project_id: int, annotator_id: int, *, pay: bool) -> Rejected:
        path = f"{annotator_path(project_id, annotator_id)}/rejection"
        return self._call(Rejected, "POST", path, Rejection(pay=pay))

    def reinstate_annotator(self, project_id: int, annotator_id: int) -> Reinstated:
        path = f"{annotator_path(project_id, annotator_id)}/rejection"
        return self._call(Reinstated, "DELETE", path)

    def count_items(self, project_id: int, where: ItemFilter | None = None) -> int:
        query = httpx2.QueryParams((where or ItemFilter()).model_dump(exclude_none=True))
        return self._call(ItemCount, "GET", f"{project_path(project_id)}/item-count?{query}").count

    def act_on_items(self, project_id: int, action: BulkAction) -> BulkOutcome:
        return self._call(BulkOutcome, "POST", f"{project_path(project_id)}/item-actions", action)

    def list_instructions(self, project_id: int) -> list[InstructionsVersion]:
        path = f"{project_path(project_id)}/instructions"
        return self._call(InstructionsHistory, "GET", path).results

    def delete_project(self, project_id: int, *, most_owed: Decimal | None = None) -> Job:
        """For good. It is gone at once, and the job removes what is stored."""
        query = "" if most_owed is None else f"?most_owed={most_owed:f}"
        return self._call(Job, "DELETE", project_path(project_id) + query)

    def erase_annotator(
        self, project_id: int, annotator_id: int, *, even_if_owed: bool = False
    ) -> Annotator:
        path = f"{annotator_path(project_id, annotator_id)}/erasure"
        return self._call(Annotator, "POST", path, PersonErasure(even_if_owed=even_if_owed))

    def erase_items(self, project_id: int, item_ids: list[str]) -> Erased:
        path = f"{project_path(project_id)}/erasures"
        return self._call(Erased, "POST", path, ItemErasure(item_ids=item_ids))
