from fastapi import APIRouter

from crowdwise.api.access import Anyone, Id, Paging, Seed, Store
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.schemas.common import Page
from crowdwise.schemas.tokens import IssuedToken, Token, TokenCreate
from crowdwise.services.accounts import api_tokens

router = APIRouter(prefix="/tokens", tags=["manager tokens"], route_class=GuardedRoute)


@router.post("", status_code=201, responses=documented(409))
def create_token(body: TokenCreate, store: Store, seed: Seed, caller: Anyone) -> IssuedToken:
    with store.write() as db:
        return api_tokens.create(db, body, caller, seed)


@router.get("")
def list_tokens(window: Paging, store: Store, caller: Anyone) -> Page[Token]:
    """Your own, or for an admin everyone's. `CROWDWISE_ADMIN_TOKEN` is not among them."""
    with store.read() as db:
        return api_tokens.page(db, window, caller)


@router.delete("/{token_id}")
def revoke_token(token_id: Id, store: Store, caller: Anyone) -> Token:
    with store.write() as db:
        return api_tokens.revoke(db, token_id, caller)
