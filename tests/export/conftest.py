import pytest

from tests.export import databases


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    psycopg = pytest.importorskip("psycopg")
    with databases.start_postgres() as options, psycopg.connect(**options, autocommit=True) as connection:
        yield connection


@pytest.fixture
def run_query(request):
    """Return a function that loads Arrow tables into the engine of a dialect, and runs a query there."""
    pytest.importorskip("sqlglot")

    def run_in_dialect(dialect, query, tables):
        if dialect == "duckdb":
            return databases.run_on_duckdb(query, tables)
        run = databases.run_on_postgres if dialect == "postgres" else databases.run_on_spark
        return run(request.getfixturevalue(dialect), query, tables)

    return run_in_dialect
