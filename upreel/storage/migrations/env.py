"""Run by Alembic, inside the transaction that `Database` has opened and locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
