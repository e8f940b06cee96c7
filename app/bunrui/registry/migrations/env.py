"""Alembic runs this on the connection, and inside the transaction, that `Database` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
