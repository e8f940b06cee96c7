"""Who a key belongs to, and what they may see."""

from typing import Any

from bunrui.registry.keys import Caller, key_digest
from bunrui.schemas.models import VersionInfo
from bunrui.services.serving.watch import Watch

_LOCAL = Caller("local", "admin")


class Access:
    def __init__(self, watch: Watch, admin_key: str | None) -> None:
        self.watch = watch
        self._admin = admin_key and key_digest(admin_key.encode())
        self.operator: Caller | None = None
        """Who makes every call, in a command that works straight on the storage."""

    @property
    def is_open(self) -> bool:
        """A revoked key counts, so that revoking the last one does not let everyone in."""
        return not (self._admin or self.watch.snapshot.callers)

    def caller(self, key: bytes | None) -> Caller | None:
        if self.operator or self.is_open:
            return self.operator or _LOCAL
        if key is None:
            return None
        # Comparing digests leaks nothing by its timing: nobody can steer a digest.
        if (digest := key_digest(key)) == self._admin:
            return Caller("BUNRUI_API_KEY", "admin")
        return self.watch.snapshot.callers.get(digest)


def without_training_data(version: VersionInfo) -> VersionInfo:
    """Prototypes, categories, quoted cells and a kernel's network all come from training rows."""
    params = _without_networks(version.params)
    hidden: dict[str, object] = {
        "fit": None,
        "features": None,
        "warnings": [],
        "dropped": [],
        "settings": {},
    }
    return version.model_copy(update=hidden | {"params": params, "reading": {}})


def _without_networks(params: dict[str, Any]) -> dict[str, Any]:
    members = [
        own | {"params": _without_networks(own["params"])} for own in params.get("members", ())
    ]
    kernels = {
        name: _numbers_of(of) for name, of in params.items() if name.endswith("kernel") and of
    }
    return params | kernels | ({"members": members} if members else {})


def _numbers_of(kernel: dict[str, object]) -> dict[str, object]:
    return {
        n: value for n, value in kernel.items() if n == "type" or isinstance(value, int | float)
    }
