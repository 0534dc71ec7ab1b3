from alembic import context
from sqlalchemy import Connection

import sketchsearch.accounts.models
import sketchsearch.audit.models
import sketchsearch.cases.models
import sketchsearch.gallery.models
import sketchsearch.imports.models
import sketchsearch.searches.models
import sketchsearch.upgrades.models  # noqa: F401
from sketchsearch.database import Base, Database
from sketchsearch.settings import load_settings


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


# The service passes its own connection; the alembic command has none.
if connection := context.config.attributes.get("connection"):
    run(connection)
else:
    with Database(load_settings()).write() as session:
        run(session.connection())
