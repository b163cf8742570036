"""Good and bad labels from a monthly history of days past due."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from fastcard.checks import is_whole, whole_number
from fastcard.data.columns import column, match_column
from fastcard.data.preparation.arguments import month_numbers, numbers, refuse_clashes
from fastcard.data.table import Data, open_table
from fastcard.data.values.nulls import clean_text
from fastcard.data.values.survey import naming_read_errors
from fastcard.errors import DataError, require

_STATUS = pl.Enum(["bad", "good", "indeterminate", "too young", "gaps"])


@dataclass(frozen=True)
class DelinquencyLabels:
    accounts: pl.DataFrame
    """Every account, in order of appearance: its key, `bad` (1, 0 or null), `status` and `worst_days_past_due`."""

    @property
    def labels(self) -> pl.DataFrame:
        """The key and `bad` of the accounts that could be judged, to join to the applications."""
        return self.accounts.drop("status", "worst_days_past_due").drop_nulls("bad")

    @property
    def counts(self) -> pl.DataFrame:
        """`accounts` per `status`: bad, good, indeterminate, too young and gaps."""
        found = dict(self.accounts["status"].value_counts().iter_rows())
        statuses = _STATUS.categories
        return pl.DataFrame({"status": statuses, "accounts": [found.get(status, 0) for status in statuses]})


def delinquency_labels(
    history: Data,
    *,
    account: str,
    month: str,
    days_past_due: str,
    threshold: int = 90,
    window: int = 12,
    indeterminate_from: int | None = None,
    opened: str | None = None,
    closed: str | None = None,
) -> DelinquencyLabels:
    """An account is bad if it reached `threshold` days past due in its first `window` months.

    The window is the months after the one in `opened`, or else starts with the account's first row. An account whose
    window ends after the history does is too young, even if already bad: to keep only the bad ones among the young
    would inflate the bad rate. An account that is not bad needs a row for each month, until the month in `closed`.
    """
    require(is_whole(window) and window > 0, f"window must be a whole number of months above 0, not {window!r}.")
    whole_number("threshold", threshold, 1)
    require(
        indeterminate_from is None or (is_whole(indeterminate_from) and 0 < indeterminate_from < threshold),
        f"indeterminate_from must be a whole number between 0 and the threshold, not {indeterminate_from!r}.",
    )
    table = open_table(history)
    key = match_column(account, table.schema, "as the account")
    refuse_clashes(["bad", "status", "worst_days_past_due"], [key], "Rename the column.")
    months, dated = {"opened": pl.lit(None, pl.Int32), "closed": pl.lit(None, pl.Int32)}, set()
    for role, name in {"month": month, "opened": opened, "closed": closed}.items():
        if name is not None:
            months[role], is_date = month_numbers(table, name, f"for {role}=")
            dated.add(is_date)
    if len(dated - {None}) > 1:
        raise DataError("month=, opened= and closed= must all be dates, or all be month numbers.")
    keys = clean_text(column(key)) if table.from_text and table.schema[key] == pl.String else column(key)
    rows = table.frame.select(key=keys, days=numbers(table, days_past_due, "as the days past due"), **months)

    month_of, start, days = pl.col("month"), pl.col("start"), pl.col("days").fill_nan(None)
    spans = (
        rows.with_row_index()
        .group_by("key")
        .agg(
            pl.col("index").min(),
            start=pl.col("opened").min() + 1 if opened else month_of.min(),
            last=month_of.max(),
            closed=pl.col("closed").min(),
            unplaced=(month_of.is_null() | pl.col("key").is_null()).sum(),
        )
    )
    with naming_read_errors(table):
        accounts = spans.collect()
    if unplaced := accounts["unplaced"].sum():
        raise DataError(f"{unplaced:,} rows of the history lack {account!r} or {month!r}. Fill or filter them first.")
    if unopened := accounts["start"].null_count():
        raise DataError(f"{unopened:,} accounts have no value in {opened!r}. Fill or filter them first.")
    accounts = accounts.with_columns(end=start + window - 1).with_columns(due=pl.min_horizontal("end", "closed"))
    longest = accounts.select((pl.min_horizontal("due", "last") - start).max()).item() or 0
    performance = (
        rows.select("key", "month", days)
        .join(accounts.lazy().select("key", "start", due=pl.col("due") - start), on="key")
        .select("key", "days", "due", age=month_of - start)
        .filter(pl.col("age").is_between(-1, window - 1), pl.col("days").is_not_null())
        .group_by("key")
        .agg(*_month_bits(longest), worst=pl.col("days").max())
        .select("key", "worst", reported=pl.sum_horizontal(pl.exclude("key", "worst").bitwise_count_ones()))
    )
    worst = pl.col("worst")
    status = (
        pl.when(pl.col("end") > pl.col("last").max())
        .then(pl.lit("too young"))
        .when(worst >= threshold)
        .then(pl.lit("bad"))
        .when(worst.is_null() | (pl.col("reported") <= pl.col("due") - start))
        .then(pl.lit("gaps"))
        .when(worst >= (indeterminate_from or threshold))
        .then(pl.lit("indeterminate"))
        .otherwise(pl.lit("good"))
        .cast(_STATUS)
    )
    judged = accounts.lazy().join(performance, on="key", how="left").with_columns(status=status).sort("index")
    bad = pl.when(pl.col("status").is_in(["bad", "good"])).then((pl.col("status") == "bad").cast(pl.UInt8))
    result = judged.select(pl.col("key").alias(key), bad.alias("bad"), "status", worst.alias("worst_days_past_due"))
    with naming_read_errors(table):
        return DelinquencyLabels(result.collect())


def _month_bits(longest: int) -> Iterator[pl.Expr]:
    """A bit for each month that is due and has a row: several times quicker than counting distinct months."""
    age = pl.col("age")
    for first in range(0, max(longest, 0) + 1, 64):
        bit = pl.lit(2, pl.UInt64).pow((age - first).clip(0, 63).cast(pl.UInt32))
        counted = (age >= first) & (age < first + 64) & (age <= pl.col("due"))
        yield (bit * counted.cast(pl.UInt64)).bitwise_or().alias(str(first))
