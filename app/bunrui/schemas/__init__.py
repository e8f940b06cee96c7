"""Requests and results, in pydantic alone."""
