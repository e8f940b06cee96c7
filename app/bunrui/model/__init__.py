"""A whole fitted model: it scores, explains and is stored, with no server and no training."""
