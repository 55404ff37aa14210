"""The CROWDWISE_* environment variables."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _starts_with(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        if not url.startswith(schemes):
            raise ValueError(f"must start with {' or '.join(schemes)}")
        return url

    return AfterValidator(check)


def _unambiguous(url: str) -> str:
    """Refuses a URL that a driver would misparse, since its error could quote the password."""
    if url in ("sqlite:///", "sqlite:///:memory:"):
        raise ValueError("must name a file, which the server and its trainer can share")
    if url.startswith("sqlite:"):
        return url
    credentials = url.partition("://")[2].rpartition("@")[0]
    if set(credentials) & set("@/?#[]"):
        raise ValueError(
            "has one of @ / ? # [ ] in its user name or password; percent-encode it (@ is %40)"
        )
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError("has an invalid host or port") from None
    return url


def _numbered_database(url: str) -> str:
    number = urlsplit(url).path.strip("/")
    if number and not number.isdecimal():
        raise ValueError("must end with a database number, as in redis://HOST:6379/0")
    return url


def _fits_a_header(token: SecretStr) -> SecretStr:
    text = token.get_secret_value()
    if not (text.isascii() and text.isprintable() and text == text.strip()):
        raise ValueError("must be printable ASCII, with no space at either end")
    return token


def _host_list(hosts: str | list[str]) -> list[str]:
    entries = hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts
    if not all(
        re.fullmatch(r"((\*\.)?[\w.-]+|\[[0-9a-f:.]+\])(:\d+|:\*)?", each) for each in entries
    ):
        raise ValueError("must list hosts, as in images.example.org,*.example.net,10.0.0.5:9000")
    return entries


def _keys_by_host(keys: str | dict[str, str]) -> dict[str, str]:
    if not isinstance(keys, str):
        return keys
    pairs = [entry.partition("=") for entry in keys.replace(",", " ").split()]
    if not all(key and "*" not in host for host, _, key in pairs):
        raise ValueError("must list HOST=KEY pairs, with no * in a host")
    return {_host_list(host)[0]: key for host, _, key in pairs if host}


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?/?", url):
        raise ValueError("must be a host's address with no path, as in https://s3.example.org")
    return url.removesuffix("/")


def _folder_list(folders: str | list[str]) -> list[str]:
    """Each ends with a slash, or "photos" would allow the bucket "photos-of-staff" too."""
    entries = folders.split(",") if isinstance(folders, str) else folders
    paths = [each.strip().removeprefix("s3://").rstrip("/") for each in entries if each.strip()]
    if not all(re.fullmatch(r"[\w.-]+(/[^*]+)?", path) for path in paths):
        raise ValueError("must list buckets or folders in them, as in photos,calls/2027")
    return [f"{path}/" for path in paths]


def _name_list(names: str | list[str]) -> list[str]:
    """Only commas separate them, since a group's name may have spaces."""
    entries = names.split(",") if isinstance(names, str) else names
    return [each.strip() for each in entries if each.strip()]


def _domain_list(domains: list[str]) -> list[str]:
    if not all(re.fullmatch(r"[\w.-]+", each) for each in domains):
        raise ValueError("must list whole domains, as in example.org,labs.example.org")
    return [each.lower() for each in domains]


def _safe_issuer(url: str) -> str:
    if not re.fullmatch(r"https://\S+|http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(/\S*)?", url):
        raise ValueError("must start with https://, unless the provider is on this machine")
    return url


def _require(given: ValidationInfo, *names: str) -> None:
    for name in names:
        if given.data.get(name, "refused already") is None:
            raise ValueError(f"needs CROWDWISE_{name.upper()} as well")


Names = Annotated[list[str], NoDecode, BeforeValidator(_name_list)]
Hosts = Annotated[list[str], NoDecode, BeforeValidator(_host_list)]
Key = Annotated[SecretStr, AfterValidator(_fits_a_header)]
DatabaseUrl = Annotated[
    str,
    _starts_with("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///"),
    AfterValidator(_unambiguous),
]
BrokerUrl = Annotated[
    str,
    _starts_with("redis://", "rediss://"),
    AfterValidator(_unambiguous),
    AfterValidator(_numbered_database),
]


class Settings(BaseSettings):
    # URLs hold passwords, so errors must not echo them.
    model_config = SettingsConfigDict(
        env_prefix="CROWDWISE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("crowdwise-data")
    database_url: DatabaseUrl | None = None
    broker_url: BrokerUrl | None = None
    admin_token: Key | None = None
    public_url: Annotated[str, _starts_with("http://", "https://")] | None = None
    picture_hosts: Hosts = []
    s3_endpoint: Annotated[str, AfterValidator(_origin)] | None = None
    s3_access_key: Key | None = None
    s3_secret_key: Key | None = None
    s3_region: str = "us-east-1"
    s3_buckets: Annotated[list[str], NoDecode, BeforeValidator(_folder_list)] = []
    # For language models and webhooks.
    endpoint_hosts: Hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
    llm_keys: Annotated[dict[str, Key], NoDecode, BeforeValidator(_keys_by_host)] = {}
    log_format: Literal["text", "json"] = "text"
    # For new projects that name none.
    text_encoder: str | None = None
    image_encoder: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: Key | None = None
    oidc_domains: Annotated[Names, AfterValidator(_domain_list)] = []
    oidc_groups: Names = []
    oidc_admin_groups: Names = []
    oidc_manager_groups: Names = []
    oidc_groups_claim: str = "groups"
    oidc_scopes: Names = []
    # These two come last, since each is checked against those before it.
    oidc_issuer: Annotated[str, AfterValidator(_safe_issuer)] | None = None
    passwords: bool = True

    @field_validator("oidc_issuer")
    @classmethod
    def _complete(cls, issuer: str | None, given: ValidationInfo) -> str | None:
        if issuer is None:
            return None
        _require(given, "oidc_client_id", "oidc_client_secret", "public_url")
        # Anyone at all can have an account with a public provider.
        if given.data.get("oidc_domains") == given.data.get("oidc_groups") == []:
            raise ValueError(
                "needs CROWDWISE_OIDC_DOMAINS or CROWDWISE_OIDC_GROUPS, to say who may come in"
            )
        return issuer

    @field_validator("passwords")
    @classmethod
    def _leaves_a_way_in(cls, allowed: bool, given: ValidationInfo) -> bool:
        if not allowed:
            _require(given, "oidc_issuer")
        return allowed

    @field_validator("s3_buckets")
    @classmethod
    def _reachable(cls, buckets: list[str], given: ValidationInfo) -> list[str]:
        """No endpoint is assumed, and no keys are looked for anywhere else."""
        if buckets:
            _require(given, "s3_endpoint", "s3_access_key", "s3_secret_key")
        return buckets

    @property
    def oidc_named_groups(self) -> set[str]:
        return {*self.oidc_groups, *self.oidc_admin_groups, *self.oidc_manager_groups}

    @property
    def embedded_database(self) -> Path:
        return self.data_dir.expanduser().resolve() / "crowdwise.sqlite3"

    def prepare_database_url(self) -> str:
        """The database to use, making the embedded one's folder if need be."""
        if self.database_url:
            return self.database_url
        self.embedded_database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return f"sqlite:///{quote(str(self.embedded_database))}"
