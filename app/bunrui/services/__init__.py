"""What the product does, as plain functions and classes that know nothing of HTTP."""
