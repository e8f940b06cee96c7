"""From scores to what a user can act on: probabilities, decisions, metrics and drift."""
