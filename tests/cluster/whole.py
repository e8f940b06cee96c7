"""Replicas behind the proxy."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tests.cluster.parts import Infrastructure, proxy
from tests.server import Server


class Cluster(NamedTuple):
    parts: Infrastructure
    replicas: list[Server]
    front: Server
    """Speaks to the proxy, and has no process of its own."""


@contextmanager
def cluster(port=None, key=None):
    key = key or secrets.token_hex(16)
    with Infrastructure() as parts, ExitStack() as stack:
        replicas = [
            Server(parts.directory / f"replica-{at}", shared=parts.settings, api_key=key)
            for at in (1, 2)
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, replicas))
        front = Server(None, shared={}, port=port, api_key=key)
        parts.start(proxy(parts.directory, [replica.port for replica in replicas], front.port))
        front.http = stack.enter_context(front.client())
        yield Cluster(parts, replicas, front)
