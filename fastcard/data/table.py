"""Any data as one lazy table, its values not yet interpreted."""

import sys
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import polars as pl

from fastcard.data.columns import folded
from fastcard.data.formats.files import scan_files
from fastcard.data.raw import MOST_COLUMNS, Raw
from fastcard.errors import DataError, listing

if TYPE_CHECKING:
    import pandas
    import pyarrow

__all__ = ["Data", "Raw", "RawTable", "open_table"]

Query: TypeAlias = Callable[[pl.LazyFrame], pl.LazyFrame]


class Probe(Protocol):
    """The two ways in which reading looks at a table's rows, wherever they live."""

    def head(self, rows: int) -> pl.DataFrame: ...

    def gather(self, query: Query, merge: Query) -> pl.DataFrame:
        """A query with a small result. If the rows lie in parts, `merge` makes one result of several stacked ones."""


@dataclass(frozen=True, eq=False)
class _LocalProbe:
    frame: pl.LazyFrame

    def head(self, rows: int) -> pl.DataFrame:
        return self.frame.head(rows).collect()

    def gather(self, query: Query, merge: Query) -> pl.DataFrame:
        return query(self.frame).collect()


@dataclass(frozen=True, eq=False)
class RawTable:
    frame: pl.LazyFrame
    """The columns of a text file are strings, as they were written."""
    schema: dict[str, pl.DataType]
    held: pl.DataFrame | None = None
    """The same rows, when they are in memory."""
    from_text: bool = False
    """Whether strings come from a text file or sheet, where outer spaces and null spellings carry no meaning."""
    set_aside: dict[str, int] = field(default_factory=dict)
    """Lines that are no records, by reason."""
    paths: tuple[Path, ...] = ()
    options: Raw = field(default_factory=lambda: Raw(None))
    separator: str | None = None
    never_zero_led: frozenset[str] = frozenset()
    """Columns known to have no value with a leading zero in any row."""
    with_floats: Callable[[Collection[str]], pl.LazyFrame] | None = None
    """The scan of a single text file again, with the named columns parsed as floats by the CSV reader."""
    remote: Probe | None = None
    """The rows, if they are on a cluster. `frame` then refuses to give any."""

    @property
    def probe(self) -> Probe:
        return self.remote or _LocalProbe(self.frame)

    def __repr__(self) -> str:
        """Users meet this class as a half of a split text file."""
        return f"Raw rows with the columns {listing(self.schema)}. Pass them on as data, or to fc.read for a frame."


def on_spark(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.")


def not_on_spark() -> DataError:
    """It names the outermost public function of this package on the stack, which is the one that the user called."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
    own = [frame.f_code.co_qualname for frame in frames if frame.f_globals.get("__name__", "").startswith("fastcard.")]
    called = next((f"{name}()" for name in reversed(own) if "<" not in name and name[0] != "_"), "This function")
    return DataError(
        f"{called} cannot run on a Spark DataFrame; fc.fit, fc.fit_bins, fc.evaluate, fc.monitor and card.score can. "
        "Give it the rows as Parquet files, or a sample of them: frame.sample(0.01).toArrow()."
    )


Data: TypeAlias = (
    "str | PathLike[str] | list[str] | list[Path] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame | pyarrow.Table"
    " | Raw | RawTable"
)


def open_table(data: Data, columns: Iterable[str] | None = None) -> RawTable:
    """Open data without collecting it. `columns` hints at the names wanted, so that others need no converting."""
    options, inner = Raw(None), data.data if isinstance(data, Raw) else data
    if on_spark(inner) or (isinstance(inner, RawTable) and inner.remote):
        raise not_on_spark()
    if isinstance(data, Raw):
        options, data = replace(data, data=None), data.data
        if isinstance(data, Raw):
            raise DataError("Raw cannot wrap another Raw. Give all the options to one.")
        if isinstance(data, RawTable):
            return replace(data, options=options)
    if isinstance(data, RawTable):
        return data
    places = [data] if isinstance(data, str | PathLike) else data
    if isinstance(places, list | tuple) and all(isinstance(place, str | PathLike) for place in places):
        scan, paths = scan_files(places, options)
        found: dict[str, Any] = vars(scan) | {"set_aside": dict(scan.set_aside)}
        return RawTable(schema=checked_schema(scan.frame), paths=paths, options=options, **found)
    if isinstance(data, pl.LazyFrame):
        return RawTable(data, checked_schema(data), options=options)
    held = data if isinstance(data, pl.DataFrame) else _converted(data, columns)
    return RawTable(held.lazy(), checked_schema(held), held, options=options)


def checked_schema(frame: pl.DataFrame | pl.LazyFrame) -> dict[str, pl.DataType]:
    try:
        schema = dict(frame.collect_schema())
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(f"The data cannot be read: {str(error).splitlines()[0]}") from error
    if len(schema) > MOST_COLUMNS:
        raise DataError(f"The data has {len(schema):,} columns; the limit is {MOST_COLUMNS:,}. Select fewer first.")
    return schema


def _converted(data: Any, columns: Iterable[str] | None) -> pl.DataFrame:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        names = [str(name) for name in data.columns]
        return pl.DataFrame([_from_pandas(data.iloc[:, at], names[at]) for at in wanted_places(names, columns)])
    if hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data.select(wanted_places(data.column_names, columns)))
    raise DataError(
        f"Data must be a path, a glob, a Polars or pandas frame or an Arrow table, not {type(data).__name__}."
    )


def wanted_places(names: list[str], columns: Iterable[str] | None) -> list[int]:
    """The places of the hinted columns; of all, if one is absent, so that the error can offer what there is."""
    present, hinted = list(map(folded, names)), set(map(folded, columns or ()))
    wanted = hinted if hinted and hinted <= set(present) else set(present)
    places = [place for place, name in enumerate(present) if name in wanted]
    if twice := [name for name, count in Counter(names[place] for place in places).items() if count > 1]:
        raise DataError(f"The data has {listing(twice)} more than once. Give each column its own name.")
    return places


def _from_pandas(values: Any, name: str) -> pl.Series:
    import pyarrow

    kind = str(values.dtype)
    if kind.startswith("period"):
        values = values.dt.to_timestamp()
    elif kind.startswith("Sparse"):
        values = values.sparse.to_dense()
    elif kind == "category" and values.cat.categories.inferred_type != "string":
        values = values.astype(object)
    if not kind.startswith("interval") and (values.dtype != object or not _holds_intervals(values)):
        try:
            return pl.Series(name, pyarrow.array(values, from_pandas=True)).alias(name)
        except (pyarrow.ArrowException, OverflowError):
            pass
    # Numbers mixed with text, as `read_csv` and `read_excel` leave them, are read as the text would be.
    return pl.Series(name, pyarrow.array(values.astype(object).map(str).where(values.notna()), from_pandas=True))


def _holds_intervals(values: Any) -> bool:
    return bool(sys.modules["pandas"].api.types.infer_dtype(values) == "interval")
