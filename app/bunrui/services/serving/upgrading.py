"""After an upgrade, compiles what the stored versions need before any request can ask for it."""

import logging
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from bunrui.errors import BunruiError
from bunrui.jobs.child import Child, ChildDiedError
from bunrui.model.rehearsal import rehearse
from bunrui.model.stored import load_model
from bunrui.numerics.compiling import is_known_complete, seconds_compiling
from bunrui.registry.artifacts import Artifact, ArtifactStore
from bunrui.registry.storage import Files
from bunrui.services.logs import log_as_json
from bunrui.services.serving.cache import ModelCache

_SECONDS_OF_LOADING, _MOST_SECONDS = 10, 120
"""Versions share few loops, so a long registry need not be read to its end."""
_log = logging.getLogger("bunrui")


def compile_for_stored_versions(models: ModelCache) -> None:
    """In a child, which takes the compiler's memory with it."""
    if is_known_complete():
        return
    versions = [
        ((number != routes.serving, number not in routes.aliases.values(), -number), artifact)
        for routes in models.watch.current().routes.values()
        for number, artifact in routes.artifacts.items()
    ]
    if not versions:
        return
    likeliest_first = [artifact for _, artifact in sorted(versions, key=lambda pair: pair[0])]
    child = Child("compiling", partial(_rehearse, models.watch.storage.files, likeliest_first), 0)
    try:
        child.receive(_MOST_SECONDS)
    except ChildDiedError as error:
        _log.warning(error.detail)
    finally:
        child.kill()


def _rehearse(files: Files, artifacts: list[Artifact], pipe: Connection) -> None:
    from bunrui.numerics.compiled import disk_cache

    log_as_json()
    store, end = ArtifactStore(files.artifacts), time.monotonic() + _SECONDS_OF_LOADING
    for artifact in artifacts if disk_cache.has_room() else ():
        if disk_cache.is_complete() or time.monotonic() - seconds_compiling() > end:
            break
        with suppress(BunruiError):  # the inspector reports a damaged one
            rehearse(load_model(store.load(artifact)), novelty=True)
    pipe.send(True)
