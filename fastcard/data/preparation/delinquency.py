"""Good and bad labels from a monthly history of days past due."""

from dataclasses import dataclass

import polars as pl

from fastcard.checks import is_whole, whole_number
from fastcard.data.columns import column, match_column
from fastcard.data.preparation.arguments import month_numbers, numbers, refuse_clashes
from fastcard.data.source import open_source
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
    from fastcard.data.preparation.performance import History

    require(is_whole(window) and window > 0, f"window must be a whole number of months above 0, not {window!r}.")
    whole_number("threshold", threshold, 1)
    require(
        indeterminate_from is None or (is_whole(indeterminate_from) and 0 < indeterminate_from < threshold),
        f"indeterminate_from must be a whole number between 0 and the threshold, not {indeterminate_from!r}.",
    )
    needed = [name for name in (account, month, days_past_due, opened, closed) if name is not None]
    table, source = open_source(open_table(history, needed), needed)
    key = match_column(account, table.schema, "as the account")
    refuse_clashes(["bad", "status", "worst_days_past_due"], [key], "Rename the column.")
    months, dated = {}, set()
    for role, name in {"month": month, "opened": opened, "closed": closed}.items():
        if name is not None:
            months[role], is_date = month_numbers(table, name, f"for {role}=")
            dated.add(is_date)
    if len(dated - {None}) > 1:
        raise DataError("month=, opened= and closed= must all be dates, or all be month numbers.")
    keys = clean_text(column(key)) if table.from_text and table.schema[key] == pl.String else column(key)
    days = numbers(table, days_past_due, "as the days past due")
    rows = source.pipe(lambda frame: frame.select(key=keys, days=days, **months))

    month_of, start, end = pl.col("month"), pl.col("start"), pl.col("start") + window - 1
    with naming_read_errors(table):
        known, unplaced = rows.summarise(_accounts)
        if unplaced:
            raise DataError(
                f"{unplaced:,} rows of the history lack {account!r} or {month!r}. Fill or filter them first."
            )
        found = History(rows, known)
        closing = {"closed": pl.col("closed")} if closed else {}
        spans = found.least(start=pl.col("opened") + 1 if opened else month_of, last=-month_of, **closing)
        if unopened := spans["start"].null_count():
            raise DataError(f"{unopened:,} accounts have no value in {opened!r}. Fill or filter them first.")
        spans = spans.with_columns(key=known, last=-pl.col("last"), due=pl.min_horizontal(end, *closing))
        accounts = found.performance(spans, int(window))
    worst = pl.col("worst")
    status = (
        pl.when(end > pl.col("last").max())
        .then(pl.lit("too young", _STATUS))
        .when(worst >= threshold)
        .then(pl.lit("bad", _STATUS))
        .when(worst.is_null() | (pl.col("reported") <= pl.col("due") - start))
        .then(pl.lit("gaps", _STATUS))
        .when(worst >= (indeterminate_from or threshold))
        .then(pl.lit("indeterminate", _STATUS))
        .otherwise(pl.lit("good", _STATUS))
    )
    judged = accounts.lazy().with_columns(status=status)
    bad = pl.when(pl.col("status").is_in(["bad", "good"])).then((pl.col("status") == "bad").cast(pl.UInt8))
    result = judged.select(pl.col("key").alias(key), bad.alias("bad"), "status", worst.alias("worst_days_past_due"))
    return DelinquencyLabels(result.collect())


def _accounts(rows: pl.LazyFrame) -> tuple[pl.Series, int]:
    """The keys in order of appearance, and the number of rows without a key or a month."""
    key = pl.col("key")
    # An account's rows are usually together, and comparing neighbours is far quicker than hashing them.
    keys = rows.select(key).filter(key.ne_missing(key.shift())).unique(maintain_order=True)
    known, unplaced = pl.collect_all([keys, rows.select((key.is_null() | pl.col("month").is_null()).sum())])
    return known.to_series(), unplaced.item()
