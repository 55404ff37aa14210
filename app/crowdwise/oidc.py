"""OpenID Connect's code flow with PKCE, through Authlib, which uses httpx2.

An attempt is one random secret, kept by the browser. Its state, nonce and verifier are derived
from it, so any process can finish what another began, and a stranger's attempt stores nothing.
"""

import hmac
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from cachetools.func import ttl_cache
from joserfc.errors import JoseError

from crowdwise import outbound
from crowdwise.errors import UnauthenticatedError, UnavailableError, one_line
from crowdwise.schemas.sign_on import Identity, Return, plain_address
from crowdwise.settings import Settings

_TIMEOUT_SECONDS = 10
_DISCOVERY_KEPT_SECONDS = 300
_CLOCK_SKEW_SECONDS = 60

log = logging.getLogger(__name__)


class _Provider(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


def address_of_sign_in(settings: Settings, attempt: str) -> str:
    with _explained():
        begun = _provider(settings).create_authorization_url(
            _way_back(settings),
            scope=" ".join(dict.fromkeys(["openid", "email", *settings.oidc_scopes])),
            **{part: _derived(attempt, part) for part in ("state", "nonce", "code_verifier")},
        )
    return str(begun["url"])


def identify(settings: Settings, attempt: str, came: Return) -> Identity:
    """Whom the provider vouches for. Whether they may come in is not decided here."""
    if not hmac.compare_digest(came.state.encode(), _derived(attempt, "state").encode()):
        raise UnauthenticatedError("the state is not that of this browser's latest sign-in")
    if came.iss not in (None, settings.oidc_issuer):
        raise UnauthenticatedError("the reply comes from another issuer")
    if came.code is None:
        raise UnauthenticatedError(f"the provider did not sign you in: {came.error or 'no code'}")
    with _explained():
        provider = _provider(settings)
        token = provider.fetch_access_token(
            _way_back(settings), code=came.code, code_verifier=_derived(attempt, "code_verifier")
        )
        signed = provider.parse_id_token(
            token, _derived(attempt, "nonce"), leeway=_CLOCK_SKEW_SECONDS
        )
        if not signed or not signed["sub"]:
            raise UnauthenticatedError("the provider sent no ID token that names you")
        wanted = {"email", "email_verified"}
        wanted |= {settings.oidc_groups_claim} if settings.oidc_named_groups else set()
        asked: Mapping[str, Any] = {}
        # Many providers keep all but the subject out of the ID token.
        if wanted - signed.keys() and "userinfo_endpoint" in provider.server_metadata:
            asked = provider.userinfo(token={**token, "userinfo": signed})
    # An address and the word that it is verified must come from one source.
    contact = signed if "email" in signed and "email_verified" in signed else asked
    groups = {**asked, **signed}.get(settings.oidc_groups_claim) or []
    return Identity(
        issuer=signed["iss"],
        subject=str(signed["sub"]),
        email=plain_address(str(contact.get("email") or "")),
        verified=contact.get("email_verified") in (True, "true"),
        groups=frozenset(map(str, groups if isinstance(groups, list) else [groups])),
    )


def _derived(attempt: str, part: str) -> str:
    return hmac.digest(attempt.encode(), part.encode(), "sha256").hex()


def _way_back(settings: Settings) -> str:
    return f"{(settings.public_url or '').rstrip('/')}/signed-in"


def _provider(settings: Settings) -> _Provider:
    secret = settings.oidc_client_secret and settings.oidc_client_secret.get_secret_value()
    return _discovered(settings.oidc_issuer, settings.oidc_client_id, secret)


@ttl_cache(ttl=_DISCOVERY_KEPT_SECONDS)
def _discovered(issuer: str, client_id: str, secret: str) -> _Provider:
    provider = _Provider(
        FrameworkIntegration("crowdwise"),
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "code_challenge_method": "S256",
            "timeout": _TIMEOUT_SECONDS,
            "mounts": outbound.PAST_PROXIES,
        },
        user_agent="crowdwise",
    )
    metadata = provider.load_server_metadata()
    if metadata["issuer"] != issuer:
        raise UnavailableError(f"CROWDWISE_OIDC_ISSUER must be exactly {metadata['issuer']}")
    methods = metadata.get("token_endpoint_auth_methods_supported")
    if methods and "client_secret_basic" not in methods:
        provider.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return provider


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        log.warning("A single sign-on failed: %s", one_line(error))
        raise UnauthenticatedError(f"the sign-in failed: {one_line(error)}") from error
    # Authlib raises the last three for a reply that is not what the protocol describes.
    except (httpx2.HTTPError, ValueError, TypeError, RuntimeError) as error:
        log.error("The identity provider cannot be used: %s", one_line(error))
        raise UnavailableError(
            "the identity provider gave no usable reply; the server's log has the cause"
        ) from error
