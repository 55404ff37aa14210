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

    @field_validator("s3_buckets")
    @classmethod
    def _reachable(cls, buckets: list[str], given: ValidationInfo) -> list[str]:
        """No endpoint is assumed, and no keys are looked for anywhere else."""
        for name in ("s3_endpoint", "s3_access_key", "s3_secret_key") if buckets else ():
            if given.data.get(name, "refused already") is None:
                raise ValueError(f"needs CROWDWISE_{name.upper()} as well")
        return buckets

    @property
    def embedded_database(self) -> Path:
        return self.data_dir.expanduser().resolve() / "crowdwise.sqlite3"

    def prepare_database_url(self) -> str:
        """The database to use, making the embedded one's folder if need be."""
        if self.database_url:
            return self.database_url
        self.embedded_database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return f"sqlite:///{quote(str(self.embedded_database))}"
