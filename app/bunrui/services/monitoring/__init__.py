"""Metrics. Each worker counts in its own memory, and reports to the server's one set of totals."""

from bunrui.services.monitoring.monitor import Monitor

__all__ = ["Monitor"]
