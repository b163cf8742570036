import shutil
from importlib.util import find_spec

import pytest

from tests.engines import DuckDB, Postgres, SQLite, postgres_folder, postgres_server


@pytest.fixture(scope="package")
def postgres(unavailable):
    programs = postgres_folder()
    if not programs or not find_spec("psycopg"):
        unavailable("needs PostgreSQL's server programs and psycopg")
    with postgres_server(programs) as connection:
        yield Postgres(connection)


@pytest.fixture(scope="package")
def duckdb():
    engine = DuckDB()
    yield engine
    engine.connection.close()


@pytest.fixture(scope="package")
def sqlite():
    engine = SQLite()
    yield engine
    engine.connection.close()


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
def java(unavailable):
    if not shutil.which("java") or not find_spec("pypmml"):
        unavailable("needs Java and pypmml")
    from pypmml import Model

    yield
    Model.close()
