"""From a table to a validated model, with no server and no registry."""
