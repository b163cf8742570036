"""Everything that a report measures. This is the only part of it that reads rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from operator import methodcaller
from typing import Literal

import polars as pl
from msgspec.structs import replace

from fastcard.card.scorecard import Scorecard
from fastcard.data.source import open_source
from fastcard.data.table import Data
from fastcard.data.values.readings import Date
from fastcard.data.values.typed import date_column, naming_faults
from fastcard.errors import require
from fastcard.reporting.correlation import Correlation, of_card
from fastcard.validation.evaluation import Evaluation, evaluate
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.monitoring import Monitoring, monitor
from fastcard.validation.tallying.grouping import Period
from fastcard.validation.tallying.rows import Labels, has_column

DEVELOPMENT, TRAIN, TEST, OUT_OF_TIME = "Development", "Train", "Test", "Out of time"
_MOST_MONTHS: dict[Period, int] = {"month": 18, "quarter": 72}


@dataclass(frozen=True)
class Sample:
    name: str
    results: Evaluation | None
    """None if no row has an outcome."""
    drift: Monitoring | None
    """None for the card's own record of its development rows."""

    @property
    def counts(self) -> ScoreCounts:
        """The rows with an outcome, or all if none has one."""
        return self.every_row if self.results is None else self.results.counts

    @property
    def every_row(self) -> ScoreCounts:
        measured = self.drift or self.results
        assert measured is not None
        return measured.counts

    @property
    def rows(self) -> int:
        return int(self.every_row.rows.sum())

    @property
    def no_outcomes(self) -> str:
        reason = self.drift.not_defined.get("auc") if self.drift and self.rows else "there are no rows"
        return reason or "there are no outcomes"

    @property
    def phrase(self) -> str:
        return f"the {self.name.lower().replace(' ', '-')} sample"


@dataclass(frozen=True)
class Evidence:
    card: Scorecard
    development: Evaluation
    samples: list[Sample]
    """The first is the development sample, or the train sample that stands for it."""
    correlations: dict[str, Correlation]
    correlated_on: Sample | None

    @property
    def held_out(self) -> list[Sample]:
        return self.samples[1:]

    @property
    def main(self) -> Sample:
        """The sample that the headline figures describe: a held-out one, with both classes if any has them."""
        return min(self.held_out or self.samples, key=lambda s: (bool(s.counts.not_defined), not s.rows))

    @property
    def measured(self) -> list[tuple[Sample, Evaluation]]:
        return [(sample, sample.results) for sample in self.samples if sample.results is not None]

    @property
    def monitored(self) -> list[tuple[Sample, Monitoring]]:
        return [(sample, sample.drift) for sample in self.samples if sample.drift is not None]


def gather(
    card: Scorecard, given: Mapping[str, Data], time: str | Literal[False] | None, period: Period | None, labels: Labels
) -> Evidence:
    development = evaluate(card)
    months = {name: _months(card, data, time) for name, data in given.items()}
    dated = [found for found in months.values() if found is not None]
    require(period is None or bool(dated), "period= needs a column of dates: name it with time= (--time).")
    if period is None:
        span = len(set().union(*dated))
        period = next((length for length, most in _MOST_MONTHS.items() if span <= most), "year")
    # What scoring would refuse is a finding here, which `monitor` raises.
    lenient = replace(card, fallback="neutral") if card.fallback == "error" else card
    samples = [] if TRAIN in given else [Sample(DEVELOPMENT, development, None)]
    for name, data in given.items():
        drift = monitor(card, data, time=time, period=None if months[name] is None else period, **labels)
        results = evaluate(lenient, data, check_ranges=False, **labels) if drift.rows_with_outcome else None
        samples.append(Sample(name, results, drift))
    for sample in samples:
        if sample.drift is not None and sample.rows:
            rows = None if sample.drift.weight else sample.rows
            return Evidence(
                card, development, samples, of_card(card, given[sample.name], sample.drift.weight, rows), sample
            )
    return Evidence(card, development, samples, {}, None)


def _months(card: Scorecard, data: Data, time: str | Literal[False] | None) -> Counter[int] | None:
    """The months that occur; None where there is no column of dates."""
    own = card.development
    if not isinstance(name := own.time if time is None else time, str):
        return None
    table, source = open_source(data, [name])
    if time is None and not has_column(name, table.schema):
        return None
    date = (own.time_date if has_column(own.time, [name]) else None) or Date()
    days = source.pipe(methodcaller("select", date_column(table, name, date)))
    with naming_faults(table, {name: date}):
        return days.summarise(_distinct_months)


def _distinct_months(days: pl.LazyFrame) -> Counter[int]:
    day = pl.first()
    return Counter(days.unique().drop_nulls().select(12 * day.dt.year() + day.dt.month()).collect().to_series())
