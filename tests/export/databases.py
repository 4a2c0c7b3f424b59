"""The SQL engines that run the exported queries. Each `run_on_*` returns a list of dictionaries."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

from tests.frames import create_frame

POSTGRES_TYPES = {
    pa.string(): "text",
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double precision",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
}


def install_postgres(directory):
    """Return the directory of the server's programs. Without Debian's package, they come from conda-forge."""
    debian_directories = Path("/usr/lib/postgresql").glob("*/bin")
    if installed := [path for path in debian_directories if (path / "initdb").exists()]:
        return installed[0]
    if not shutil.which("micromamba"):
        pytest.fail("The SQL tests require PostgreSQL. Run `apt-get install postgresql`, or install micromamba.")
    command = ["micromamba", "create", "--yes", "--prefix", directory / "programs", "-c", "conda-forge", "postgresql"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return directory / "programs" / "bin"


@contextlib.contextmanager
def start_postgres():
    """Run a server on the loopback interface, and yield the options of `psycopg.connect`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # PostgreSQL refuses to run as root, and other users cannot enter pytest's temporary directories.
    user, password = "nobody" if os.geteuid() == 0 else None, secrets.token_hex()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        programs = install_postgres(directory)
        (directory / "password").write_text(password)
        if user:
            shutil.chown(directory, user)

        def run_program(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=directory, stdout=subprocess.DEVNULL)

        run_program(
            "initdb", "-U", "test", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N"
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c jit=off"
        run_program("pg_ctl", "start", "--wait", "--log=server.log", "-o", settings)
        try:
            yield {"host": "127.0.0.1", "port": port, "user": "test", "password": password, "dbname": "postgres"}
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


def run_on_postgres(connection, query, tables):
    from psycopg import rows, sql

    with connection.transaction(force_rollback=True), connection.cursor(row_factory=rows.dict_row) as cursor:
        for name, table in tables.items():
            columns = [sql.Identifier(f.name) + sql.SQL(f" {_format_postgres_type(f.type)}") for f in table.schema]
            cursor.execute(sql.SQL("CREATE TABLE {} ({})").format(sql.Identifier(name), sql.SQL(", ").join(columns)))
            with cursor.copy(sql.SQL("COPY {} FROM STDIN").format(sql.Identifier(name))) as copy:
                for row in table.to_pylist():
                    copy.write_row(list(row.values()))
        return cursor.execute(query).fetchall()


def _format_postgres_type(arrow_type):
    if pa.types.is_list(arrow_type):
        return f"{_format_postgres_type(arrow_type.value_type)}[]"
    if pa.types.is_decimal(arrow_type):
        return f"numeric({arrow_type.precision}, {arrow_type.scale})"
    return "timestamptz" if getattr(arrow_type, "tz", None) else POSTGRES_TYPES[arrow_type]


def run_on_duckdb(query, tables):
    with pytest.importorskip("duckdb").connect(config={"threads": 1, "enable_external_access": False}) as connection:
        for name, table in tables.items():
            connection.from_arrow(table).to_table('"' + name.replace('"', '""') + '"')
        return pa.table(connection.sql(query)).to_pylist()


def run_on_spark(spark, query, tables):
    """`tables` may also hold Spark DataFrames."""
    for name, table in tables.items():
        df = (
            create_frame(spark, **dict(zip(table.column_names, table.columns, strict=True)))
            if isinstance(table, pa.Table)
            else table
        )
        df.createOrReplaceTempView(f"`{name}`")
    try:
        return [row.asDict() for row in spark.sql(query).collect()]
    finally:
        for name in tables:
            spark.sql(f"DROP VIEW `{name}`")
