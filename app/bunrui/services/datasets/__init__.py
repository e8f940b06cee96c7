"""Tables that are stored to train on many times."""
