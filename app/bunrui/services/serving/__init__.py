"""Loaded models, and the answers, counts and pictures that come from them."""
