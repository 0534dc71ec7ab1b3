import io
import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import create_engine, make_url, text

from sketchsearch.maintenance.backup import back_up
from sketchsearch.settings import Settings

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")


@pytest.fixture
def new_place(tmp_path):
    """Makes the settings of an installation that does not exist yet."""

    def make(postgres=False, **changes):
        if postgres and not POSTGRES_URL:
            pytest.skip("needs TEST_POSTGRES_URL")
        url = databases.enter_context(new_database()) if postgres else None
        return Settings(data_dir=tmp_path / uuid.uuid4().hex, database_url=url, **changes)

    with ExitStack() as databases:
        yield make


@pytest.fixture
def target(settings, new_place):
    return new_place(postgres=bool(settings.database_url))


@pytest.fixture
def take_backup(settings):
    def take(source=settings):
        output = io.BytesIO()
        back_up(source, output, pytest.fail)
        return output.getvalue()

    return take


@contextmanager
def new_database():
    name = f"test_{uuid.uuid4().hex}"
    server = create_engine(POSTGRES_URL, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        yield make_url(POSTGRES_URL).set(database=name).render_as_string(hide_password=False)
        connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
    server.dispose()
