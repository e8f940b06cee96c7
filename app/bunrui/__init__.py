"""Bunrui: POST a table, get a validated, versioned classifier."""
