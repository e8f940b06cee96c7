"""Every setting. Each is also the environment variable BUNRUI_<NAME>."""

import ipaddress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENV_PREFIX = "BUNRUI_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1, le=256)
    data_dir: Path = Path("models")
    demo: bool = False
    api_key: SecretStr | None = None
    allowed_hosts: Annotated[list[str], NoDecode] = []
    max_upload_mb: float = Field(512, gt=0, allow_inf_nan=False)
    max_json_mb: float = Field(100, gt=0, allow_inf_nan=False)
    train_timeout: float = Field(3600, gt=0)
    train_memory_mb: int | None = Field(None, gt=0)
    access_log: bool = False

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_on_commas(cls, hosts: Any) -> Any:
        return [host.strip() for host in hosts.split(",")] if isinstance(hosts, str) else hosts

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = "-" if key is None else key.get_secret_value()
        if not (text.isascii() and text.isprintable() and text == text.strip() and text):
            raise ValueError("the key must be printable ASCII, with no space at either end")
        return key

    @model_validator(mode="after")
    def _key_beyond_loopback(self) -> Self:
        if self.api_key is None and not _is_loopback(self.host):
            raise ValueError(
                f"other machines could reach {self.host!r}, so it needs an API key; "
                "set BUNRUI_API_KEY"
            )
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
