"""HTTP: routes, security and the mapping of errors."""
