"""Other servers' wire protocols, each a thin adapter over the same predictions."""
