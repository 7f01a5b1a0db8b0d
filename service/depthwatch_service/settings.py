"""The operator's settings: `DEPTHWATCH_*` variables, some of which are also flags."""

import base64
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from depthwatch.errors import InputError
from depthwatch.monitor.settings import MIN_REFERENCE_ROWS, MIN_WINDOW

ENV_PREFIX = "DEPTHWATCH_"
_MIB = 2**20


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "depthwatch"


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]


class Webhook(BaseModel):
    """A receiver of opened and resolved alarms. `name` identifies its progress across restarts."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    url: SecretStr  # Slack's, for one, is a credential
    secret: SecretStr | None = None
    format: Literal["standard", "slack"] = "standard"
    headers: dict[str, SecretStr] = {}
    streams: list[str] = ["*"]

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        if not re.fullmatch(r"https?://[^\s/]+\S*", url.get_secret_value()):
            raise ValueError("must be an http:// or https:// address")
        return url

    @model_validator(mode="after")
    def _secret_is_base64(self) -> Self:
        try:
            self.signing_key()
        except ValueError:
            raise ValueError(
                "a secret is base64, optionally after 'whsec_': openssl rand -base64 32"
            ) from None
        return self

    def signing_key(self) -> bytes | None:
        """Return the secret's bytes, as Standard Webhooks reads them."""
        if self.secret is None:
            return None
        return base64.b64decode(self.secret.get_secret_value().removeprefix("whsec_"), validate=True)


class Settings(BaseSettings):
    """docs/operations.md explains each one."""

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    # Access
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    token: SecretStr | None = None
    token_file: Path | None = None
    read_token: SecretStr | None = None
    allowed_hosts: CommaList = []
    allowed_origins: CommaList = []

    # Storage
    redis_url: SecretStr | None = None
    data_dir: Path = Field(default_factory=_default_data_dir)
    redis_max_memory: ByteSize | None = None
    partitions: int = Field(16, ge=1, le=256)

    # Work
    workers: PositiveInt = 1
    fitters: PositiveInt = 2
    takeover_seconds: float = Field(8.0, ge=1)
    worker_cache_bytes: ByteSize = ByteSize(2048 * _MIB)
    alive_file: Path | None = None
    analysis_processes: PositiveInt = 2
    analysis_timeout: PositiveFloat = 120.0
    analysis_queue: int = Field(8, ge=0)

    # Limits
    max_body_bytes: ByteSize = ByteSize(16 * _MIB)
    max_upload_bytes: ByteSize = ByteSize(256 * _MIB)
    max_batch_rows: PositiveInt = 100_000
    max_columns: PositiveInt = 256
    max_streams: PositiveInt = 10_000
    max_window: int = Field(10_000, ge=MIN_WINDOW)
    max_reference_rows: int = Field(50_000, ge=MIN_REFERENCE_ROWS)
    max_retention: PositiveInt = 10_000_000
    max_buffer_bytes: ByteSize = ByteSize(128 * _MIB)
    max_history_bytes: ByteSize = ByteSize(64 * _MIB)
    max_subscribers: PositiveInt = 1_000
    idempotency_keys: PositiveInt = 1_024
    retention_events: PositiveInt = 10_000
    send_timeout: PositiveFloat = 10.0

    # Notifications
    webhooks: list[Webhook] = []
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    slack_url: SecretStr | None = None
    webhook_give_up_seconds: PositiveFloat = 3 * 86_400.0

    # Logs
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @model_validator(mode="after")
    def _receivers_are_distinct(self) -> Self:
        names = [receiver.name for receiver in self.receivers()]
        if len(set(names)) < len(names):
            raise ValueError("each webhook needs a name of its own")
        return self

    def receivers(self) -> list[Webhook]:
        """Return `webhooks` and the receivers that the two shorthands stand for."""
        receivers = list(self.webhooks)
        if self.webhook_url:
            receivers.append(Webhook(name="webhook", url=self.webhook_url, secret=self.webhook_secret))
        if self.slack_url:
            receivers.append(Webhook(name="slack", url=self.slack_url, format="slack"))
        return receivers


def load_settings(**flags: Any) -> Settings:
    """Read the environment, overridden by the flags that were given. No message repeats a value."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except SettingsError:
        raise InputError(f"{ENV_PREFIX}WEBHOOKS must be a JSON list") from None
    except ValidationError as error:
        first = error.errors()[0]
        field, *within = (str(part) for part in first["loc"] or ("webhooks",))
        name = ENV_PREFIX + field.upper() if field in Settings.model_fields else f"a webhook's {field}"
        raise InputError(f"{' '.join([name, *within])}: {first['msg']}") from None
