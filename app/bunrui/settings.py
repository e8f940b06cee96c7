"""Every setting. Each is also the environment variable BUNRUI_<NAME>."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bunrui import defaults
from bunrui.schemas.fields import Name
from bunrui.schemas.outcomes import MOST_DAYS

_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://.+:\d+")
_PLAIN_PATH = re.compile(r"(/(?!\.\.?(/|$))[A-Za-z0-9._~@:+=-]+)*")
_OWN_PATHS = re.compile(
    r"/(access|algorithms|audit|console|datasets|docs|health|invocations|jobs|kernels|metrics|models"
    r"|openapi\.json|ping|playground|predict|static-offline-docs|train|transform|v2|version)(?=/|$)"
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=defaults.ENV_PREFIX, env_ignore_empty=True)

    host: str = defaults.HOST
    port: int = Field(defaults.PORT, ge=0, le=65535)
    workers: int = Field(defaults.WORKERS, ge=1, le=256)
    data_dir: Path = defaults.DATA_DIR
    demo: bool = False
    api_key: SecretStr | None = None
    allowed_hosts: Annotated[list[str], NoDecode] = []
    root_path: str = ""
    max_upload_mb: float = Field(512, gt=0, allow_inf_nan=False)
    max_json_mb: float = Field(100, gt=0, allow_inf_nan=False)
    max_queued_jobs: int = Field(100, ge=1)
    max_heavy_requests: int = Field(32, ge=1)
    lane_processes: int | None = Field(None, ge=1, le=256)
    stall_seconds: float = Field(30, gt=0, allow_inf_nan=False)
    train_timeout: float = Field(3600, gt=0)
    train_memory_mb: int | None = Field(None, gt=0)
    model_cache_mb: float = Field(1024, gt=0, allow_inf_nan=False)
    keep_answers_days: float = Field(180, gt=0, le=MOST_DAYS)
    keep_jobs_days: float | None = Field(None, ge=1, le=36_500)
    keep_audit_days: float | None = Field(None, ge=1, le=36_500)
    drain_seconds: int = Field(20, ge=0)
    access_log: bool = False
    default_model: Name | None = None
    database_url: SecretStr | None = None
    storage_url: str | None = Field(None, pattern=r"^s3://[^/]+")
    dask_address: str | None = Field(None, pattern=r"^(tcp|tls)://[^/]+:\d+$")
    dask_tls_ca: FilePath | None = None
    dask_tls_cert: FilePath | None = None
    dask_tls_key: FilePath | None = None

    @property
    def directory(self) -> Path:
        return self.data_dir.expanduser().resolve()

    def dask_tls(self, role: str) -> dict[str, str]:
        """The arguments of Dask's `Security`; none for plain TCP."""
        if self.dask_tls_ca is None:
            return {}
        return {
            "tls_ca_file": str(self.dask_tls_ca),
            f"tls_{role}_cert": str(self.dask_tls_cert),
            f"tls_{role}_key": str(self.dask_tls_key),
        }

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: Any) -> Any:
        """Kubernetes sets BUNRUI_PORT to the address of any Service named `bunrui`."""
        return defaults.PORT if _SERVICE_LINK.fullmatch(str(port)) else port

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, given: str) -> str:
        path = f"/{given.strip('/')}".rstrip("/")
        if not _PLAIN_PATH.fullmatch(path):
            raise ValueError("it must be a path like /ml/bunrui, of letters, digits and ._~@:+=-")
        if own := _OWN_PATHS.match(path):  # a request with the prefix would look like one without
            raise ValueError(f"it cannot start with {own[0]}, which is one of Bunrui's own paths")
        return path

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

    @field_validator("database_url")
    @classmethod
    def _names_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        scheme = "postgresql" if url is None else url.get_secret_value().partition("://")[0]
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("it must start with postgresql://; leave it unset for SQLite")
        return url

    @model_validator(mode="after")
    def _dask_is_private(self) -> Self:
        """Dask runs whatever it is sent."""
        address = urlsplit(self.dask_address or "tcp://localhost")
        files = [self.dask_tls_ca, self.dask_tls_cert, self.dask_tls_key]
        if address.scheme == "tcp" and not is_loopback(address.hostname or ""):
            raise ValueError("beyond loopback, BUNRUI_DASK_ADDRESS must start with tls://")
        if self.dask_address and not (all(files) if address.scheme == "tls" else not any(files)):
            raise ValueError("a tls:// Dask address goes with BUNRUI_DASK_TLS_CA, _CERT and _KEY")
        return self


def revealed(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
