"""Which version serves, how it compares, and how versions come and go."""
