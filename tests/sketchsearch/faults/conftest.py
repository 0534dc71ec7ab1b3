import pytest

from tests.postgres import INITDB, Postgres
from tests.sketchsearch.faults.systems import System


@pytest.fixture(scope="module")
def postgres():
    if not INITDB:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """One process on SQLite, as `sketchsearch serve` runs by default."""
    with System(tmp_path_factory.mktemp("embedded")) as system:
        yield system.fill(5)


@pytest.fixture(scope="module")
def split(tmp_path_factory, postgres):
    """The API, a worker and PostgreSQL, as the compose file runs them."""
    with System(tmp_path_factory.mktemp("split"), postgres.url, separate_worker=True) as system:
        yield system.fill(6)
