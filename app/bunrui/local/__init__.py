"""Training and predicting in the caller's own process, with no server and no registry."""
