"""What the commands share: settings from options, and the storage that they name."""

import getpass
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer
from pydantic import ValidationError

from bunrui import calls, defaults
from bunrui.errors import NotFoundError
from bunrui.schemas.findings import invalid

if TYPE_CHECKING:
    from bunrui.registry.storage import Storage
    from bunrui.settings import Settings

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")


def setting(default: object, text: str) -> Any:
    return typer.Option(help=text, show_default=str(default))


DataDir: TypeAlias = Annotated[Path | None, setting(defaults.DATA_DIR, "Where models are kept.")]
AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def settings_from(**options: object) -> "Settings":
    from bunrui.settings import Settings

    # Workers are new processes, and the environment is how they get their settings.
    for name, value in options.items():
        if value is not None:
            os.environ[defaults.ENV_PREFIX + name.upper()] = str(value)
    # Serving and training spread over processes and threads of their own.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    try:
        settings = Settings()
    except ValidationError as error:
        raise invalid(error.errors(), within="settings") from None
    _ensure_temporary_directory(settings.directory)
    return settings


def _ensure_temporary_directory(data_directory: Path) -> None:
    """Under a read-only root, the data directory may be the only place to write."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        with suppress(OSError):  # opening the storage says why
            data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            (data_directory / "tmp").mkdir(exist_ok=True)
            os.environ["TMPDIR"] = str(data_directory / "tmp")
            # Matplotlib would leave a new folder there for each process that draws.
            os.environ.setdefault("MPLCONFIGDIR", str(data_directory / "tmp" / "matplotlib"))


def act_as_this_user() -> None:
    calls.actor.set("cli")
    with suppress(KeyError, OSError):  # a container's user may have no name
        calls.actor.set(f"cli:{getpass.getuser()}")


def require_registry(settings: "Settings") -> None:
    """A mistyped directory must not look like an empty registry."""
    from bunrui.registry.storage import REGISTRY_FILE

    if settings.database_url is None and not (settings.directory / REGISTRY_FILE).exists():
        raise NotFoundError(f"There is no registry in {settings.directory}; set --data-dir.")


def storage_at(data_dir: Path | None, may_be_new: bool = False) -> "Storage":
    settings = settings_from(data_dir=data_dir)
    if not may_be_new:
        require_registry(settings)
    act_as_this_user()
    from bunrui.bootstrap import open_storage

    return open_storage(settings)
