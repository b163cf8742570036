"""Reading and typing a raw 74-column CSV, beside pandas doing the same and a bare `polars.read_csv`."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import fastcard as fc
from benchmarks.harness import Settings, best_of, cached, duration, judged, once, table
from data_gen import raw_csv


def with_pandas(path: Path, engine: str) -> pd.DataFrame:
    """pandas is told which columns are spelled and how, and parses each distinct spelling once."""
    spelled = ["term", "emp_length", *raw_csv.PERCENT_COLUMNS, *raw_csv.DATE_COLUMNS]
    categories = dict.fromkeys(spelled, "category")
    # With pyarrow, `dtype=` fails on integer columns that have missing values.
    frame = (
        pd.read_csv(path, dtype=categories) if engine == "c" else pd.read_csv(path, engine=engine).astype(categories)
    )
    for name in spelled:
        texts = frame[name].cat.categories.astype("str")
        if name in raw_csv.DATE_COLUMNS:
            values = pd.to_datetime(texts, format=raw_csv.DATE_FORMAT)
        else:
            values = texts.str.replace("< 1", "0").str.extract(r"([\d.]+)", expand=False).astype(float)
        frame[name] = values.take(frame[name].cat.codes, allow_fill=True, fill_value=np.nan)
    for name in frame.select_dtypes("str"):
        frame[name] = frame[name].str.strip()
    return frame


def check_agreement(ours: pl.DataFrame, theirs: pd.DataFrame) -> None:
    for values in ours:
        if values.dtype.is_numeric():
            np.testing.assert_allclose(values.to_numpy(), theirs[values.name].astype(float), err_msg=values.name)
        elif values.dtype == pl.Date:
            np.testing.assert_array_equal(values.to_numpy(), theirs[values.name].to_numpy(), err_msg=values.name)


def run(settings: Settings) -> None:
    rows = settings.rows(2_000_000)
    path = cached(f"raw_{rows}.csv", lambda path: raw_csv.write(path, rows))
    bare = best_of(lambda: pl.read_csv(path).height).seconds
    ours = best_of(lambda: fc.read(path).collect().height).seconds
    lines = [{"Beside": "bare polars.read_csv", "Its time": duration(bare), **judged(ours / bare, at_most=2.5)}]
    for engine in ("c", "pyarrow"):
        theirs = once(lambda engine=engine: with_pandas(path, engine))
        check_agreement(fc.read(path).collect(), theirs.result)
        label = f"pandas, {engine} engine"
        lines.append(
            {"Beside": label, "Its time": duration(theirs.seconds), **judged(theirs.seconds / ours, at_least=3)}
        )
        del theirs
    table(f"Reading and typing {rows:,} raw rows: fastcard takes {duration(ours)}", lines)
