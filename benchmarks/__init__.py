"""Bunrui beside its peers, in one run. `scripts/bench` starts them."""
