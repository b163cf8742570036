"""`fc.evaluate`: how well a card ranks and predicts rows whose outcomes are known."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from fastcard.card.parts import Feature
from fastcard.card.scorecard import Scorecard
from fastcard.data.outcome import Role
from fastcard.data.table import Data
from fastcard.errors import require
from fastcard.progress import stage
from fastcard.validation.arguments import checked
from fastcard.validation.development import development_counts
from fastcard.validation.measures.bands import BandChoice, band_cuts, gains, kendall_tau
from fastcard.validation.measures.calibration import HosmerLemeshow, brier, calibration, hosmer_lemeshow, mean_pd
from fastcard.validation.measures.performance import PERFORMANCE, performance
from fastcard.validation.measures.samples import Floats
from fastcard.validation.measures.score_counts import ScoreCounts
from fastcard.validation.measures.separation import Separation, separation
from fastcard.validation.measures.tables import frame, ratio
from fastcard.validation.results import figure, set_aside_lines
from fastcard.validation.tallying.rows import BAD_ROW, Rows, left_open, require_card
from fastcard.validation.tallying.tally import UNSEEN, UNSEEN_BIN, tally


class Evaluation(Separation, frozen=True, eq=False, kw_only=True):
    """`not_defined` gives the reason for each figure that is None. Any `fc.metrics` function takes `counts`."""

    sample: Literal["development", "data"]
    inferred: bool
    """Whether some of the outcomes are those inferred for rejects."""
    rows: int
    bad_rows: int
    weight: str | None
    bad_rate: float | None
    expected_bad_rate: float | None
    kendall_tau: float | None
    brier: float | None
    hosmer_lemeshow: HosmerLemeshow
    set_aside: dict[str, int]
    statuses: pl.DataFrame
    unseen_rows: int
    unseen: pl.DataFrame
    gains: pl.DataFrame
    calibration: pl.DataFrame
    segments: pl.DataFrame
    """It has no rows for a single card, or for the development sample."""
    bins: pl.DataFrame
    counts: ScoreCounts

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        why, test = self.not_defined, self.hosmer_lemeshow
        bands = self.gains.select("band", "lower", "upper", "rows", "bad_rate", "lift", "cumulative_bads")
        tested = self.calibration.select("predicted", "jeffreys_p", "not_defined")
        return [
            f"{'Development rows' if self.sample == 'development' else 'Rows'}: {self.rows:,} ({self.bad_rows:,} bad)"
            + ("" if self.weight is None else f", weighted by {self.weight!r}"),
            *["Rejects' outcomes are inferred, which flatters the card. Judge it on observed ones."] * self.inferred,
            *set_aside_lines(self.set_aside),
            *super().sections(),
            f"Bad rate: {figure(self.bad_rate, form='.2%')}, expected {figure(self.expected_bad_rate, form='.2%')}",
            f"Brier score: {figure(self.brier, why.get('brier'))}",
            f"Hosmer-Lemeshow p-value: {figure(test.p_value, test.not_defined)}",
            ("Score bands", bands.hstack(tested)),
            ("Segments", self.segments),
            (f"Values with no bin, in {self.unseen_rows:,} rows", self.unseen),
        ]


@checked
def evaluate(
    card: Scorecard,
    data: "Data | None" = None,
    *,
    target: str | None = None,
    bad: object = None,
    good: object = None,
    weight: str | Literal[False] | None = None,
    bands: BandChoice = 10,
    check_ranges: bool = True,
) -> Evaluation:
    """Measure a card on rows with outcomes; without `data`, on its development sample.

    The outcome and the weight are the card's own unless others are named; `weight=False` weighs rows equally.
    """
    segments: list[tuple[Any, ...]] = []
    if data is None:
        require(all(given is None for given in (target, bad, good, weight)), "target, bad, good and weight need data.")
        require_card(card)
        own, counts = card.development, development_counts(card)
        statuses, weighed_by, set_aside = own.statuses, own.weight, own.set_aside | left_open(own.statuses)
        unseen_rows, unseen = 0, pl.DataFrame(schema=UNSEEN)
        slots = [(s, f, *_development_slots(f)) for s in card.segments for f in s.features]
    else:
        stage("Scoring")
        rows = Rows(card, data, "required", target=target, bad=bad, good=good, weight=weight)
        found = tally(card, rows, slots=True).checked(check_ranges)
        counts, weighed_by, (statuses, set_aside, _) = found.counts(), rows.weight, found.census
        unseen_rows, unseen = found.unseen_rows, found.unseen()
        slots = [
            (f.segment, f.feature, f.rows.sum((0, 1)), f.weight.sum((0, 1)), f.weight[:, BAD_ROW].sum(0))
            for f in found.features()
        ]
        for place, segment in enumerate(card.segments if card.splits else ()):
            own_counts = found.counts(segment=place)
            segments.append((segment.name, int(own_counts.rows.sum()), *performance(own_counts)))
    cuts, parted = band_cuts(counts, bands), separation(counts)
    figures: dict[str, Any] = {
        "bad_rate": counts.bad_rate,
        "expected_bad_rate": mean_pd(counts),
        "brier": brier(counts),
        "kendall_tau": kendall_tau(counts, cuts),
    }
    why = {name: counts.not_defined or "no two bands differ" for name, value in figures.items() if value is None}
    figures |= msgspec.structs.asdict(parted) | {"not_defined": parted.not_defined | why}
    return Evaluation(
        sample="development" if data is None else "data",
        inferred=data is None and card.has_inferred_outcomes,
        rows=int(counts.rows.sum()),
        bad_rows=int(counts.bad_rows.sum()),
        weight=weighed_by,
        **figures,
        hosmer_lemeshow=hosmer_lemeshow(counts, cuts, holdout=data is not None),
        set_aside=set_aside,
        statuses=status_table(statuses),
        unseen_rows=unseen_rows,
        unseen=unseen,
        gains=gains(counts, cuts),
        calibration=calibration(counts, cuts),
        segments=pl.DataFrame(segments, {"segment": pl.String, "rows": pl.Int64} | PERFORMANCE, orient="row"),
        bins=by_segment(card, _bin_table(slots)),
        counts=counts,
    )


def status_table(statuses: Iterable[tuple[str | None, Role, int]]) -> pl.DataFrame:
    return pl.DataFrame(list(statuses), {"status": pl.String, "role": pl.String, "rows": pl.Int64}, orient="row")


def by_segment(card: Scorecard, table: pl.DataFrame) -> pl.DataFrame:
    return table if card.splits else table.drop("segment")


def _development_slots(feature: Feature) -> list[Floats]:
    return list(np.array([*((b.rows, b.goods + b.bads, b.bads) for b in feature.bins), (0, 0, 0)], float).T)


def _bin_table(slots: list[Any]) -> pl.DataFrame:
    keys, sums = [], [np.empty((6, 0))]
    for segment, feature, rows, weight, bads in slots:
        _, old_weight, old_bads = _development_slots(feature)
        shown = len(rows) - (not rows[-1])
        keys += [(segment.name, feature.name, label) for label in [*feature.rule.labels(), UNSEEN_BIN][:shown]]
        sums.append(np.array([rows, weight, np.full(len(rows), weight.sum()), bads, old_weight, old_bads])[:, :shown])
    names = dict(zip(("segment", "feature", "bin"), np.array(keys, object).reshape(-1, 3).T, strict=True))
    rows, weight, total, bads, old_weight, old_bads = np.hstack(sums)
    return frame(
        **names,
        rows=rows.astype(np.int64),
        share=ratio(weight, total),
        bad_rate=ratio(bads, weight),
        development_bad_rate=ratio(old_bads, old_weight),
    )
