"""Where SQL engines differ in meaning. sqlglot sees to the differences in spelling.

Each template is written in its own dialect. `x` stands for the column and `m` for an error's message.
"""

from typing import Literal, NamedTuple

from fastcard.export.matching import WHITESPACE

DialectName = Literal[
    "duckdb", "sqlite", "postgres", "spark", "bigquery", "databricks", "redshift", "snowflake", "trino", "tsql"
]

_SPACES = "".join(map(chr, WHITESPACE)).encode().hex()
_CODES = ", ".join(map(str, WHITESPACE))


class Dialect(NamedTuple):
    title: str
    number: str
    """A 64-bit float; null for null and NaN."""
    text: str
    """Text that compares by its exact characters."""
    trim: str
    months: str = "12 * EXTRACT(YEAR FROM x) + EXTRACT(MONTH FROM x)"
    is_text: str | None = None
    parse: str = "NULLIF(CAST(x AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
    """`number`, for text."""
    is_float32: str | None = None
    is_integer: str | None = None
    fraction: str | None = None
    """The number that a float or decimal prints as; null in a column of another type."""
    fence: tuple[tuple[str, int], ...] = ()
    """Ends a step, where the planner would otherwise copy its expressions into every use."""
    tested: bool = False
    longest_name: int | None = None
    """In bytes, where the engine cuts longer names short."""
    exact_names: bool = False
    """Whether names that differ only by case are different columns."""


_POSTGRES_TYPE = "PG_TYPEOF(COALESCE(x, NULL))"  # COALESCE sees through a domain
_SQLITE_ERROR = "JSON_TYPE('{}', m || QUOTE(x))"  # SQLite has no RAISE outside triggers, but reports a bad JSON path

_SPARK_NUMBER = (
    "CASE WHEN x IS NOT NULL AND CAST(x AS DOUBLE) IS NULL THEN RAISE_ERROR(m) ELSE NANVL(CAST(x AS DOUBLE), NULL) END"
)

_SPARK = Dialect(
    "Spark",
    number=_SPARK_NUMBER,
    is_text="TYPEOF(x) = 'string'",
    parse=_SPARK_NUMBER,
    text="CAST(x AS STRING)",
    trim=f"BTRIM(x, DECODE(UNHEX('{_SPACES}'), 'UTF-8'))",
    months="CASE WHEN x IS NOT NULL AND YEAR(x) IS NULL THEN RAISE_ERROR(m) ELSE 12 * YEAR(x) + MONTH(x) END",
    is_float32="TYPEOF(x) = 'float'",
    is_integer="TYPEOF(x) = 'bigint'",
    fraction="CASE WHEN TYPEOF(x) IN ('float', 'double') OR TYPEOF(x) LIKE 'decimal%'"
    " THEN CAST(CAST(x AS STRING) AS DOUBLE) END",
    tested=True,
)

DIALECTS: dict[str, Dialect] = {
    "duckdb": Dialect(
        "DuckDB",
        # A wide decimal is divided by a power of ten, which can miss the nearest float. Its text cannot.
        number="NULLIF(CASE WHEN TYPEOF(x) LIKE 'DECIMAL%' THEN CAST(CAST(x AS TEXT) AS DOUBLE)"
        " ELSE CAST(x AS DOUBLE) END, CAST('NaN' AS DOUBLE))",
        text='CAST(x AS TEXT) COLLATE "C"',
        trim=f"TRIM(x, DECODE(UNHEX('{_SPACES}')))",
        is_text="TYPEOF(x) = 'VARCHAR' OR TYPEOF(x) LIKE 'ENUM%'",
        is_float32="TYPEOF(x) = 'FLOAT'",
        is_integer="TYPEOF(x) LIKE '%INT'",
        fraction="CASE WHEN TYPEOF(x) IN ('FLOAT', 'DOUBLE') OR TYPEOF(x) LIKE 'DECIMAL%'"
        " THEN CAST(CAST(x AS TEXT) AS DOUBLE) END",
        tested=True,
    ),
    "sqlite": Dialect(
        "SQLite",
        # Any column can hold any value, and a cast takes text that is no number for 0.
        number=f"CASE WHEN TYPEOF(x) = 'blob' THEN {_SQLITE_ERROR} ELSE x END",
        is_text="TYPEOF(x) = 'text'",
        parse=f"CASE WHEN CAST(x AS REAL) = x THEN CAST(x AS REAL) ELSE {_SQLITE_ERROR} END",
        text="CAST(x AS TEXT) COLLATE BINARY",
        trim=f"TRIM(x, CHAR({_CODES}))",
        months="CASE WHEN x IS NULL THEN NULL WHEN x GLOB '[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*'"
        " AND NOT DATE(x) IS NULL THEN 12 * CAST(SUBSTR(x, 1, 4) AS INTEGER) + CAST(SUBSTR(x, 6, 2) AS INTEGER)"
        f" ELSE {_SQLITE_ERROR} END",
        fraction="CASE WHEN TYPEOF(x) = 'real' THEN x END",
        fence=(("limit", -1), ("offset", 0)),
        tested=True,
    ),
    "postgres": Dialect(
        "PostgreSQL",
        number="NULLIF(CAST(x AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))",
        text='CAST(x AS TEXT) COLLATE "C"',
        trim=f"BTRIM(x, CONVERT_FROM(DECODE('{_SPACES}', 'hex'), 'UTF8'))",
        is_text=f"{_POSTGRES_TYPE} IN (CAST('text' AS REGTYPE), CAST('varchar' AS REGTYPE), CAST('bpchar' AS REGTYPE))",
        is_float32=f"{_POSTGRES_TYPE} = CAST('real' AS REGTYPE)",
        is_integer=f"{_POSTGRES_TYPE} = CAST('bigint' AS REGTYPE)",
        fraction=f"CASE WHEN {_POSTGRES_TYPE} IN (CAST('real' AS REGTYPE), CAST('float8' AS REGTYPE),"
        " CAST('numeric' AS REGTYPE)) THEN CAST(CAST(x AS TEXT) AS DOUBLE PRECISION) END",
        fence=(("offset", 0),),
        tested=True,
        longest_name=63,
        exact_names=True,
    ),
    "spark": _SPARK,
    "databricks": _SPARK._replace(title="Databricks", tested=False),
    "bigquery": Dialect(
        "BigQuery",
        number="IF(IS_NAN(CAST(x AS FLOAT64)), NULL, CAST(x AS FLOAT64))",
        text="COLLATE(CAST(x AS STRING), '')",
        trim="TRIM(x)",
    ),
    "redshift": Dialect(
        "Redshift",
        number="NULLIF(CAST(x AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))",
        text="COLLATE(CAST(x AS VARCHAR(65535)), 'case_sensitive')",
        trim="TRIM(x)",
        longest_name=127,
    ),
    "snowflake": Dialect(
        "Snowflake",
        number="NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))",
        text="COLLATE(CAST(x AS VARCHAR), '')",
        trim="TRIM(x)",
        exact_names=True,
    ),
    "trino": Dialect(
        "Trino",
        number="IF(IS_NAN(CAST(x AS DOUBLE)), NULL, CAST(x AS DOUBLE))",
        text="CAST(x AS VARCHAR)",
        trim="TRIM(x)",
        is_float32="TYPEOF(x) = 'real'",
    ),
    "tsql": Dialect(
        "SQL Server 2022",
        number="CAST(x AS FLOAT)",
        text="CAST(x AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
        trim="TRIM(x)",
        months="12 * YEAR(x) + MONTH(x)",
    ),
}
