"""Who may manage: tokens, accounts and invitations."""

from collections.abc import Iterator
from datetime import datetime

from crowdwise.client.transport import API, Transport, project_path
from crowdwise.schemas.common import Page
from crowdwise.schemas.log import LogEntry
from crowdwise.schemas.managers import (
    Acceptance,
    Invitation,
    InvitationCreate,
    IssuedInvitation,
    Manager,
    ManagerUpdate,
    Member,
    MemberSet,
    ProjectRole,
    Session,
)
from crowdwise.schemas.tokens import IssuedToken, Role, Token, TokenCreate


class Managers(Transport):
    def create_token(
        self,
        name: str,
        *,
        role: Role | None = None,
        project_ids: list[int] | None = None,
        expires_at: datetime | None = None,
    ) -> IssuedToken:
        body = TokenCreate(name=name, role=role, project_ids=project_ids, expires_at=expires_at)
        return self._call(IssuedToken, "POST", f"{API}/tokens", body)

    def list_tokens(self) -> Iterator[Token]:
        return self._pages(Page[Token], f"{API}/tokens")

    def revoke_token(self, token_id: int) -> Token:
        return self._call(Token, "DELETE", f"{API}/tokens/{token_id}")

    def list_managers(self) -> Iterator[Manager]:
        return self._pages(Page[Manager], f"{API}/managers")

    def add_manager(self, name: str, password: str, *, role: Role | None = None) -> Manager:
        invitation = self.invite_manager(role=role).url.partition("#")[2]
        body = Acceptance(invitation=invitation, name=name, password=password)
        return self._call(Session, "POST", f"{API}/managers", body).manager

    def set_manager_role(self, manager_id: int, role: Role) -> Manager:
        return self._call(
            Manager, "PATCH", f"{API}/managers/{manager_id}", ManagerUpdate(role=role)
        )

    def remove_manager(self, manager_id: int) -> Manager:
        return self._call(Manager, "DELETE", f"{API}/managers/{manager_id}")

    def invite_manager(
        self, manager_id: int | None = None, *, role: Role | None = None
    ) -> IssuedInvitation:
        """With `manager_id`, the link sets that manager's password."""
        body = InvitationCreate(manager_id=manager_id, role=role)
        return self._call(IssuedInvitation, "POST", f"{API}/invitations", body)

    def list_invitations(self) -> Iterator[Invitation]:
        return self._pages(Page[Invitation], f"{API}/invitations")

    def withdraw_invitation(self, invitation_id: int) -> Invitation:
        return self._call(Invitation, "DELETE", f"{API}/invitations/{invitation_id}")

    def list_members(self, project_id: int) -> Iterator[Member]:
        return self._pages(Page[Member], f"{project_path(project_id)}/members")

    def set_member(self, project_id: int, name: str, role: ProjectRole = "manager") -> Member:
        body = MemberSet(name=name, role=role)
        return self._call(Member, "POST", f"{project_path(project_id)}/members", body)

    def remove_member(self, project_id: int, manager_id: int) -> Member:
        return self._call(Member, "DELETE", f"{project_path(project_id)}/members/{manager_id}")

    def list_log(self, project_id: int | None = None) -> Iterator[LogEntry]:
        """With no project, the whole server's."""
        within = API if project_id is None else project_path(project_id)
        return self._pages(Page[LogEntry], f"{within}/log")
