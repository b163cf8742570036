"""`fc.cross_validate`: what a whole recipe achieves on rows that it has not seen."""

from collections import Counter
from typing import Unpack, cast

import polars as pl

from fastcard.data.source import freeing
from fastcard.data.table import Data
from fastcard.fitting.folds import checked_folds, deal, fold_column, naming_part
from fastcard.fitting.recipe import DEFAULTS, Options, Recipe
from fastcard.fitting.stages import fit_opened
from fastcard.fitting.subsets import open_held, open_rows, score_counts
from fastcard.progress import stage
from fastcard.signatures import spelled_out
from fastcard.validation.development import development_counts
from fastcard.validation.measures.ranking import auc, ks
from fastcard.validation.results import Result, figure

_FOLDS = {
    "fold": pl.String,
    **dict.fromkeys(("rows", "bad_rows", "features", "unseen_rows"), pl.Int64),
    **dict.fromkeys(("auc", "ks", "train_auc"), pl.Float64),
    "not_defined": pl.String,
}


class CrossValidation(Result, frozen=True, eq=False, kw_only=True):
    """The figures are means over the folds that hold both classes, and None if no fold does."""

    auc: float | None
    auc_std: float | None
    """The standard deviation between folds."""
    ks: float | None
    train_auc: float | None
    folds: pl.DataFrame
    """fold, rows, bad_rows, features, unseen_rows, auc, ks, train_auc, not_defined."""
    features: pl.DataFrame
    """feature, folds, share: how often each was chosen."""

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        return [
            f"Held-out AUC: {figure(self.auc)} (standard deviation {figure(self.auc_std)}, {self.folds.height} folds)",
            f"Held-out KS: {figure(self.ks)}",
            f"Training AUC: {figure(self.train_auc)}",
            ("Folds", self.folds),
            ("Features", self.features),
        ]


@spelled_out(DEFAULTS)
@freeing()
def cross_validate(
    data: Data, target: str, *, folds: int | str = 5, seed: int = 0, **options: Unpack[Options]
) -> CrossValidation:
    """Bin, select and fit without each fold in turn, and measure on it. The other keywords are those of `fit`.

    `folds` is a number of stratified folds, or the name of a column that gives each row's.
    """
    stage("Reading")
    recipe, (table, source) = Recipe.of(target, options), open_rows(data)
    folds = checked_folds(folds, seed, table, source)
    opened = open_held(table, source, recipe, fold_column(folds))
    lines, chosen = [], Counter[str]()
    for fold in deal(opened, folds, seed):
        with naming_part(f"the fit without fold {fold.name}"):
            card = fit_opened(fold.train)
        counts, unseen = score_counts(card, fold.test, opened.book.labelled.columns)
        sizes = int(counts.rows.sum()), int(counts.bad_rows.sum()), len(card.features), unseen
        lines.append((fold.name, *sizes, auc(counts), ks(counts), auc(development_counts(card)), counts.not_defined))
        chosen.update(card.features)
    by_fold = pl.DataFrame(lines, _FOLDS, orient="row")
    means = by_fold.drop_nulls("auc").select(pl.mean("auc", "ks", "train_auc"), auc_std=pl.std("auc"))
    features = pl.DataFrame(chosen.most_common(), {"feature": pl.String, "folds": pl.Int64}, orient="row")
    return CrossValidation(
        **cast(dict[str, float | None], means.row(0, named=True)),
        folds=by_fold,
        features=features.with_columns(share=pl.col("folds") / len(lines)),
    )
