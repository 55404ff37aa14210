"""The CROWDWISE_* environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


def _starts_with(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        if not url.startswith(schemes):
            raise ValueError(f"must start with {' or '.join(schemes)}")
        return url

    return AfterValidator(check)


DatabaseUrl = Annotated[
    str, _starts_with("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")
]


class Settings(BaseSettings):
    # URLs hold passwords, so errors must not echo them.
    model_config = SettingsConfigDict(
        env_prefix="CROWDWISE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("crowdwise-data")
    database_url: DatabaseUrl | None = None
    broker_url: Annotated[str, _starts_with("redis://", "rediss://")] | None = None
    admin_token: SecretStr | None = None
    public_url: Annotated[str, _starts_with("http://", "https://")] | None = None

    def prepare_database_url(self) -> str:
        """The database to use, making the embedded one's folder if need be."""
        if self.database_url:
            return self.database_url
        folder = self.data_dir.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return f"sqlite:///{folder / 'crowdwise.sqlite3'}"
