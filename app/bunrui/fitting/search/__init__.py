"""Choosing a method and its settings, with a score that the choosing has not flattered."""
