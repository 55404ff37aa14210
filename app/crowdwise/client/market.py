"""Audits, forecasts, join links and webhooks."""

from collections.abc import Iterator
from decimal import Decimal

from crowdwise.client.transport import API, FilePath, Transport, project_path, with_query
from crowdwise.schemas.audits import Audit, AuditAnswer, AuditCreate, AuditProgress
from crowdwise.schemas.common import Page
from crowdwise.schemas.forecasts import Forecast
from crowdwise.schemas.questions import Value
from crowdwise.schemas.rankings import Ranking
from crowdwise.schemas.recruiting import (
    Enrolled,
    Enrolment,
    IssuedJoinLink,
    JoinLink,
    JoinLinkCreate,
    JoinLinkUpdate,
    LinkSecret,
    Offer,
    StudyCurrency,
)
from crowdwise.schemas.webhooks import Delivery, IssuedWebhook, Webhook, WebhookCreate


class Market(Transport):
    def get_forecast(
        self,
        project_id: int,
        *,
        extra: Decimal | str | None = None,
        target: float | None = None,
        question: str | None = None,
    ) -> Forecast:
        path = f"{project_path(project_id)}/forecast"
        return self._call(
            Forecast, "GET", with_query(path, extra=extra, target=target, question=question)
        )

    def get_ranking(
        self, project_id: int, *, question: str | None = None, system: str | None = None
    ) -> Ranking:
        path = with_query(f"{project_path(project_id)}/ranking", question=question, system=system)
        return self._call(Ranking, "GET", path)

    # Audits

    def draw_audit(self, project_id: int, audit: AuditCreate) -> Audit:
        return self._call(Audit, "POST", f"{project_path(project_id)}/audits", audit)

    def list_audits(self, project_id: int) -> Iterator[Audit]:
        return self._pages(Page[Audit], f"{project_path(project_id)}/audits")

    def get_audit(self, project_id: int, audit_id: int) -> Audit:
        return self._call(Audit, "GET", f"{project_path(project_id)}/audits/{audit_id}")

    def close_audit(self, project_id: int, audit_id: int) -> Audit:
        return self._call(Audit, "POST", f"{project_path(project_id)}/audits/{audit_id}/close")

    def next_audit_item(self, project_id: int, audit_id: int) -> AuditProgress:
        path = f"{project_path(project_id)}/audits/{audit_id}/next"
        return self._call(AuditProgress, "GET", path)

    def answer_audit(
        self, project_id: int, audit_id: int, item_id: str, label: Value | None
    ) -> AuditProgress:
        path = f"{project_path(project_id)}/audits/{audit_id}/answers"
        return self._call(AuditProgress, "POST", path, AuditAnswer(item_id=item_id, label=label))

    # Recruiting

    def add_join_link(self, project_id: int, link: JoinLinkCreate) -> IssuedJoinLink:
        return self._call(IssuedJoinLink, "POST", f"{project_path(project_id)}/join-links", link)

    def list_join_links(self, project_id: int) -> Iterator[JoinLink]:
        return self._pages(Page[JoinLink], f"{project_path(project_id)}/join-links")

    def update_join_link(self, project_id: int, link_id: int, changes: JoinLinkUpdate) -> JoinLink:
        path = f"{project_path(project_id)}/join-links/{link_id}"
        return self._call(JoinLink, "PATCH", path, changes)

    def read_offer(self, link: str) -> Offer:
        """`link` is what follows the # in a join link."""
        return self._call(Offer, "POST", f"{API}/offers", LinkSecret(link=link))

    def enrol(self, enrolment: Enrolment) -> Enrolled:
        return self._call(Enrolled, "POST", f"{API}/enrolments", enrolment)

    def export_prolific_bonuses(
        self,
        project_id: int,
        payout_id: int,
        file: FilePath,
        *,
        study_id: str | None = None,
        currency: StudyCurrency | None = None,
    ) -> None:
        path = f"{project_path(project_id)}/payouts/{payout_id}/prolific"
        self._download(with_query(path, study_id=study_id, currency=currency), file)

    # Webhooks

    def add_webhook(self, project_id: int, webhook: WebhookCreate) -> IssuedWebhook:
        return self._call(IssuedWebhook, "POST", f"{project_path(project_id)}/webhooks", webhook)

    def list_webhooks(self, project_id: int) -> Iterator[Webhook]:
        return self._pages(Page[Webhook], f"{project_path(project_id)}/webhooks")

    def remove_webhook(self, project_id: int, webhook_id: int) -> Webhook:
        return self._call(Webhook, "DELETE", f"{project_path(project_id)}/webhooks/{webhook_id}")

    def ping_webhook(self, project_id: int, webhook_id: int) -> Delivery:
        path = f"{project_path(project_id)}/webhooks/{webhook_id}/ping"
        return self._call(Delivery, "POST", path)

    def list_deliveries(self, project_id: int) -> Iterator[Delivery]:
        return self._pages(Page[Delivery], f"{project_path(project_id)}/deliveries")
