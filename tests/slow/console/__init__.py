"""Headless Chromium, on the console as a user meets it."""
