"""Who may manage: tokens, accounts and invitations."""

from collections.abc import Iterator

from crowdwise.client.transport import API, Transport
from crowdwise.schemas.common import Page
from crowdwise.schemas.managers import (
    Acceptance,
    Invitation,
    InvitationCreate,
    IssuedInvitation,
    Manager,
    Session,
)
from crowdwise.schemas.tokens import IssuedToken, Token, TokenCreate


class Managers(Transport):
    def create_token(self, name: str) -> IssuedToken:
        return self._call(IssuedToken, "POST", f"{API}/tokens", TokenCreate(name=name))

    def list_tokens(self) -> Iterator[Token]:
        return self._pages(Page[Token], f"{API}/tokens")

    def revoke_token(self, token_id: int) -> Token:
        return self._call(Token, "DELETE", f"{API}/tokens/{token_id}")

    def list_managers(self) -> Iterator[Manager]:
        return self._pages(Page[Manager], f"{API}/managers")

    def add_manager(self, name: str, password: str) -> Manager:
        invitation = self.invite_manager().url.partition("#")[2]
        body = Acceptance(invitation=invitation, name=name, password=password)
        return self._call(Session, "POST", f"{API}/managers", body).manager

    def remove_manager(self, manager_id: int) -> Manager:
        return self._call(Manager, "DELETE", f"{API}/managers/{manager_id}")

    def invite_manager(self, manager_id: int | None = None) -> IssuedInvitation:
        """With `manager_id`, the link sets that manager's password."""
        body = InvitationCreate(manager_id=manager_id)
        return self._call(IssuedInvitation, "POST", f"{API}/invitations", body)

    def list_invitations(self) -> Iterator[Invitation]:
        return self._pages(Page[Invitation], f"{API}/invitations")

    def withdraw_invitation(self, invitation_id: int) -> Invitation:
        return self._call(Invitation, "DELETE", f"{API}/invitations/{invitation_id}")
