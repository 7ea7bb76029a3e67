"""Alembic's entry point; `migrate` supplies the connection."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
