"""A Spark DataFrame as data to fit on, to measure and to score."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl
from polars.io.plugins import register_io_source
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import to_arrow_schema

from fastcard.data.columns import match_columns
from fastcard.data.source import Source
from fastcard.data.table import RawTable, checked_schema, not_on_spark, wanted_places
from fastcard.data.values.readings import Category, Months, Number
from fastcard.errors import DataError
from fastcard.integrations.spark_jobs import Plan
from fastcard.integrations.spark_source import Cluster, SparkSource

if TYPE_CHECKING:
    from fastcard.card.scorecard import Scorecard

_NUMBERS = (types.NumericType, types.BooleanType, types.NullType)
_DATES = (types.DateType, types.TimestampType, types.TimestampNTZType)
_TEXTS = (types.StringType, types.CharType, types.VarcharType)
_SCORED: dict[type, tuple[str, tuple[type, ...]]] = {
    Number: ("numbers", _NUMBERS),
    Category: ("text", (*_NUMBERS, *_TEXTS, types.DateType)),
    Months: ("dates", (*_DATES, types.NullType)),
}


def open_spark(frame: Any, columns: Iterable[str] | None = None) -> tuple[RawTable, Source]:
    fields, numbered = _by_place(frame)
    if frame.isStreaming:
        raise DataError("A streaming DataFrame can only be scored. Read its table with spark.read to fit or measure.")
    places = wanted_places(frame.columns, columns)
    rows = numbered.selectExpr(*(f"{_for_arrow(f'c{at}', fields[at].dataType)} AS c{n}" for n, at in enumerate(places)))
    empty = to_arrow_schema(rows.schema).empty_table().rename_columns([fields[at].name for at in places])
    schema = checked_schema(pl.DataFrame(empty))
    source = SparkSource(Cluster(rows), Plan(schema))
    return RawTable(register_io_source(_refuse, schema=schema), schema, remote=source), source


def _by_place(frame: Any) -> tuple[list[Any], Any]:
    if not isinstance(frame, DataFrame):
        kind = f"{type(frame).__module__}.{type(frame).__name__}"
        raise DataError(
            f"Spark data must be a pyspark.sql.DataFrame, not {kind}. A pandas-on-Spark one has to_spark()."
        )
    fields = frame.schema.fields
    return fields, frame.toDF(*(f"c{place}" for place in range(len(fields))))


def _for_arrow(name: str, kind: Any) -> str:
    if isinstance(kind, types.TimestampType):
        return f"CAST({name} AS TIMESTAMP_NTZ)"  # the session's wall clock, which scoring in SQL reads too
    if isinstance(kind, (*_NUMBERS, *_DATES, *_TEXTS, types.DayTimeIntervalType)):
        return name
    # No stage reads the values of any other type, and Arrow cannot carry them all.
    stand_ins = {types.ArrayType: "ARRAY<INT>", types.BinaryType: "BINARY"}
    return f"CAST(NULL AS {stand_ins.get(type(kind), 'STRUCT<value: INT>')})"


def _refuse(*_: object) -> Iterator[pl.DataFrame]:
    """The table's frame has no rows to give, so that no step can take a part of them for the whole."""
    raise not_on_spark()


def score(card: "Scorecard", frame: Any, *, keep: Iterable[str] = (), points: bool = False, reasons: int = 0) -> Any:
    """The card's Spark SQL on the frame: native expressions, which need no Python on the executors."""
    from fastcard.card.batch import kept_columns
    from fastcard.card.scoring import PURPOSE
    from fastcard.export.sql import to_sql

    fields, numbered = _by_place(frame)
    outputs = list(card.scorer.schema(points=points, reasons=reasons))
    places = {fields[place].name: place for place in wanted_places(frame.columns, [*card.inputs, *keep])}
    inputs = match_columns(card.inputs, places, PURPOSE)
    _check_types(card, {name: fields[places[own]] for name, own in inputs.items()})
    kept, view = kept_columns(keep, places, outputs), f"fastcard_{uuid4().hex}"
    aliases = {f"{view}_{number}": name for number, name in enumerate(kept)}
    query = to_sql(card, view, "spark", keep=aliases, points=points, reasons=reasons)
    columns = [numbered[places[own]].alias(name) for name, own in (inputs | aliases).items()]
    # Dropping the view uncaches any frame with the same plan, so the plan gets a column that no other has.
    rows = numbered.select(*columns, functions.lit(view).alias(view))
    template = query.replace("{", "{{").replace("}", "}}").replace(f"`{view}`", "{rows}")
    scored = frame.sparkSession.sql(template, rows=rows)
    if card.fallback == "error":
        message = "fastcard: a row has a value with no bin, and the card's fallback is 'error'. fc.monitor names it."
        refusal = functions.raise_error(functions.lit(message)).cast("boolean")
        scored = scored.where(functions.when(scored["unseen"] > 0, refusal).otherwise(True))
    return scored.toDF(*kept, *outputs)


def _check_types(card: "Scorecard", fields: dict[str, Any]) -> None:
    """Spark's casts know fewer spellings than a fit does, and take some for other values or for null."""
    times = {reading.time for reading in card.readings.values() if isinstance(reading, Months)}
    faults = []
    for name, field in fields.items():
        wanted, allowed = _SCORED[Months if name in times else type(card.readings[name])]
        if not isinstance(field.dataType, allowed):
            faults.append(f"{field.name!r} holds {field.dataType.simpleString()}, not {wanted}")
    if faults:
        raise DataError(f"Scoring on Spark needs typed columns, but {'; '.join(faults)}. Convert them in Spark first.")
