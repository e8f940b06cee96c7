"""Deletes the files that a crash left with nothing referring to them.

Beside another registry every file would look orphaned, so a store carries its registry's id.
"""

import re
import time
from contextlib import suppress

from sqlalchemy import select

from bunrui.errors import ConflictError, WriteError
from bunrui.registry.references import referenced, unfinished_jobs
from bunrui.registry.storage import KINDS, Storage
from bunrui.registry.tables import revision

GRACE_SECONDS = 3600.0
"""A file is written before its row, so a young one may yet get one."""
_MARK = "registry-id"
_OUR_KEY = re.compile(r"[0-9a-f]{32}")


def mark_as_owner(storage: Storage) -> None:
    storage.files.root.write(_MARK, _registry_id(storage))


def claim_if_unowned(storage: Storage) -> None:
    """An unmarked store is ours if it is empty, or if we know some of its files."""
    if not storage.files.root.exists(_MARK):
        found = {kind: storage.files.of(kind).written_at() for kind in ("artifacts", "datasets")}
        with storage.database.read() as connection:
            known = referenced(connection)
        if not any(found.values()) or any(known[kind].keys() & found[kind] for kind in found):
            with suppress(WriteError):  # a full disk must not stop a start; a sweep tries again
                mark_as_owner(storage)


def sweep(storage: Storage, grace: float = GRACE_SECONDS, dry_run: bool = False) -> list[str]:
    claim_if_unowned(storage)
    root = storage.files.root
    if not root.exists(_MARK) or root.read(_MARK) != _registry_id(storage):
        raise ConflictError("The stored files belong to another registry, so none is cleaned up.")
    found = {kind: storage.files.of(kind).written_at() for kind in KINDS}  # before the rows
    with storage.database.read() as connection:
        known, busy = referenced(connection), tuple(unfinished_jobs(connection))
    orphans = [
        (kind, key)
        for kind in KINDS
        for key, written in found[kind].items()
        if key not in known[kind]
        and _OUR_KEY.match(key)
        and not key.startswith(busy)
        and written < time.time() - grace
    ]
    for kind, key in () if dry_run else orphans:
        storage.files.of(kind).delete(key)
    return [f"{kind}/{key}" for kind, key in orphans]


def _registry_id(storage: Storage) -> bytes:
    with storage.database.read() as connection:
        return connection.execute(select(revision.c.registry_id)).scalar_one().encode()
