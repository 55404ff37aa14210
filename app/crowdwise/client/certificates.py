"""Certificates: proving that a share of the labels is right."""

from collections.abc import Iterator

from crowdwise.client.transport import FilePath, Transport, project_path, with_query
from crowdwise.schemas.audits import AuditAnswer
from crowdwise.schemas.certificates import (
    Certificate,
    CertificateCreate,
    CertificateDetail,
    CertificateEstimate,
    EstimateQuery,
    JudgingProgress,
    Panel,
)
from crowdwise.schemas.common import Page
from crowdwise.schemas.questions import Value


def _path(project_id: int, *steps: object) -> str:
    return "/".join([project_path(project_id), "certificates", *map(str, steps)])


class Certificates(Transport):
    def estimate_certificate(self, project_id: int, query: EstimateQuery) -> CertificateEstimate:
        asked = query.model_dump(mode="json")
        path = with_query(f"{project_path(project_id)}/certificate-estimate", **asked)
        return self._call(CertificateEstimate, "GET", path)

    def start_certificate(self, project_id: int, body: CertificateCreate) -> CertificateDetail:
        return self._call(CertificateDetail, "POST", _path(project_id), body)

    def list_certificates(self, project_id: int) -> Iterator[Certificate]:
        return self._pages(Page[Certificate], _path(project_id))

    def get_certificate(self, project_id: int, certificate_id: int) -> CertificateDetail:
        return self._call(CertificateDetail, "GET", _path(project_id, certificate_id))

    def export_certificate(self, project_id: int, certificate_id: int, file: FilePath) -> None:
        """The page to hand on, as one HTML file."""
        self._download(_path(project_id, certificate_id, "document"), file)

    def stop_certificate(self, project_id: int, certificate_id: int) -> CertificateDetail:
        return self._call(CertificateDetail, "POST", _path(project_id, certificate_id, "close"))

    def resume_certificate(
        self, project_id: int, certificate_id: int, panel: Panel | None = None
    ) -> CertificateDetail:
        path = _path(project_id, certificate_id, "resume")
        return self._call(CertificateDetail, "POST", path, panel)

    def next_certificate_item(self, project_id: int, certificate_id: int) -> JudgingProgress:
        return self._call(JudgingProgress, "GET", _path(project_id, certificate_id, "next"))

    def answer_certificate(
        self, project_id: int, certificate_id: int, item_id: str, label: Value | None
    ) -> JudgingProgress:
        path = _path(project_id, certificate_id, "answers")
        return self._call(JudgingProgress, "POST", path, AuditAnswer(item_id=item_id, label=label))
