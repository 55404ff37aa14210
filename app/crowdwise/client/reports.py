"""What the dashboard shows, and the review queue."""

from collections.abc import Iterator

from crowdwise.client.transport import (
    LabelOrValues,
    Transport,
    annotator_path,
    project_path,
    said,
    with_query,
)
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import ReviewDecision
from crowdwise.schemas.reports import Accuracy, Agreement, AnnotatorReport, Overview, Standing
from crowdwise.schemas.review import Flag, ReviewItem


class Reports(Transport):
    def get_overview(self, project_id: int, *, question: str | None = None) -> Overview:
        path = with_query(f"{project_path(project_id)}/overview", question=question)
        return self._call(Overview, "GET", path)

    def get_accuracy(self, project_id: int, *, question: str | None = None) -> Accuracy:
        path = with_query(f"{project_path(project_id)}/accuracy", question=question)
        return self._call(Accuracy, "GET", path)

    def list_standings(self, project_id: int, *, question: str | None = None) -> Iterator[Standing]:
        return self._pages(
            Page[Standing], f"{project_path(project_id)}/standings", question=question
        )

    def get_annotator_report(
        self, project_id: int, annotator_id: int, *, question: str | None = None
    ) -> AnnotatorReport:
        path = f"{annotator_path(project_id, annotator_id)}/report"
        return self._call(AnnotatorReport, "GET", with_query(path, question=question))

    def get_agreement(self, project_id: int, *, question: str | None = None) -> Agreement:
        path = with_query(f"{project_path(project_id)}/agreement", question=question)
        return self._call(Agreement, "GET", path)

    def list_review_queue(self, project_id: int) -> Iterator[ReviewItem]:
        """The whole queue as it is now, so deciding items along the way skips none."""
        return iter(list(self._pages(Page[ReviewItem], f"{project_path(project_id)}/review")))

    def list_too_quick(self, project_id: int) -> Iterator[ReviewItem]:
        """Items that people have answered only too quickly to have read them."""
        path = f"{project_path(project_id)}/review/too-quick"
        return iter(list(self._pages(Page[ReviewItem], path)))

    def decide_item(self, project_id: int, item_id: str, label: LabelOrValues) -> ReviewDecision:
        decision = ReviewDecision(item_id=item_id, **said(label))
        return self._call(ReviewDecision, "POST", f"{project_path(project_id)}/review", decision)

    def list_flags(self, project_id: int, *, item_id: str | None = None) -> Iterator[Flag]:
        return self._pages(Page[Flag], f"{project_path(project_id)}/flags", item_id=item_id)
