"""Versions, aliases and stored files."""
