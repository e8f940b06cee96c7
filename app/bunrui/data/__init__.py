"""File to table, table to matrix."""
