"""A client for a Bunrui server. It needs neither NumPy nor the server's own code."""

from bunrui.client.clients import AsyncClient, Client
from bunrui.client.exchange import ClientError, JobFailedError, ServerError, UnreachableError

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "JobFailedError",
    "ServerError",
    "UnreachableError",
]
