"""Real engines that run an exported card. Each SQL engine loads a frame as the table `loans` and answers queries."""

import datetime
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import msgspec
import polars as pl

import fastcard as fc


def _frame(names, rows):
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return pl.DataFrame([pl.Series(n, values, strict=False) for n, values in zip(names, columns, strict=True)])


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def run(self, query):
        cursor = self.connection.execute(query)
        return _frame([column[0] for column in cursor.description], cursor.fetchall())

    def score(self, card, rows, types=None, **options):
        """The query's output, in the order of the rows. `types` declares columns in the engine's own words."""
        self.load(rows.with_columns(line=pl.int_range(rows.height, eager=True)), types or {})
        return self.run(fc.to_sql(card, dialect=self.dialect, keep=["line"], **options)).sort("line").drop("line")

    def create(self, rows, types, usual):
        def declared(kind):
            return f"DECIMAL({kind.precision}, {kind.scale})" if kind.is_decimal() else usual.get(kind, "BIGINT")

        columns = ", ".join(f"{quoted(n)} {types.get(n) or declared(kind)}" for n, kind in rows.schema.items())
        self.connection.execute("DROP TABLE IF EXISTS loans")
        self.connection.execute(f"CREATE TABLE loans ({columns})")


STANDARD = {pl.Float64(): "FLOAT8", pl.Float32(): "REAL", pl.String(): "TEXT", pl.Date(): "DATE", pl.Boolean(): "BOOL"}


class DuckDB(Engine):
    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2})

    def load(self, rows, types):
        self.create(rows, types, STANDARD)
        self.connection.register("given", rows.to_arrow())
        self.connection.execute("INSERT INTO loans SELECT * FROM given")


class SQLite(Engine):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, rows, types):
        def plain(value):
            return (
                float(value)
                if isinstance(value, Decimal)
                else str(value)
                if isinstance(value, datetime.date)
                else value
            )

        self.create(rows, types, STANDARD)
        marks = ", ".join("?" * rows.width)
        self.connection.executemany(f"INSERT INTO loans VALUES ({marks})", [list(map(plain, r)) for r in rows.rows()])


class Postgres(Engine):
    dialect = "postgres"

    def __init__(self, connection):
        self.connection = connection

    def load(self, rows, types):
        self.create(rows, types, STANDARD)
        with self.connection.cursor().copy("COPY loans FROM STDIN") as copy:
            for row in rows.rows():
                copy.write_row(row)


class Spark(Engine):
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def load(self, rows, types):
        frame = self.session.createDataFrame(rows.to_arrow()).toDF(*(f"c{place}" for place in range(rows.width)))
        columns = [frame[place].cast(types[n]) if n in types else frame[place] for place, n in enumerate(rows.columns)]
        frame.select(*columns).toDF(*rows.columns).localCheckpoint().createOrReplaceTempView("loans")

    def run(self, query):
        frame = self.session.sql(query)
        return _frame(frame.columns, frame.collect())


def postgres_folder():
    """Where PostgreSQL's server programs are, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres_server(programs):
    """A connection to a new server on loopback, in a folder of its own."""
    import psycopg

    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    password = os.urandom(16).hex()
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=120)

        call("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        call("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            with psycopg.connect(**address, user="tester", password=password, autocommit=True) as connection:
                yield connection
        finally:
            call("pg_ctl", "-w", "-m", "immediate", "stop")


def pmml_scores(document, rows):
    from pypmml import Model

    model = Model.fromString(document)
    # One call a row is slow, and JSON cannot carry NaN or the infinities as numbers.

    def plain(value):
        if isinstance(value, float) and not abs(value) < float("inf"):
            return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(value)]
        return str(value) if isinstance(value, datetime.date | Decimal) else value

    records = [{name: plain(value) for name, value in record.items()} for record in rows.to_dicts()]
    return pl.DataFrame(json.loads(model.predict(json.dumps(records))), infer_schema_length=None)


def expected_scores(card, rows, **options):
    """`card.score`, with nulls in the rows that it would refuse."""

    if card.fallback != "error":
        return card.score(rows, **options)
    scored = msgspec.structs.replace(card, fallback="worst").score(rows, **options)
    return scored.with_columns(pl.when(pl.col("unseen") == 0).then(pl.exclude("unseen", "segment")))


def assert_same(found, expected):
    assert found.columns == expected.columns
    for one, other in zip(found, expected, strict=True):
        for row, (got, wanted) in enumerate(zip(one, other, strict=True)):
            close = one.name == "pd" and None not in (got, wanted) and abs(got - wanted) <= 1e-12 * wanted
            assert got == wanted or close, f"{one.name} is {got!r}, not {wanted!r}, in row {row}"
