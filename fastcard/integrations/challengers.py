"""`fc.challenge`: a card beside scikit-learn's models, trained and tested on the same rows."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from fastcard.card.scorecard import Scorecard
from fastcard.checks import is_whole, whole_number
from fastcard.data.book import open_book
from fastcard.data.codes import scatter
from fastcard.data.labelled import label_rows
from fastcard.data.preparation.arguments import names_of
from fastcard.data.source import freeing, open_source, sample_rows
from fastcard.data.table import Data
from fastcard.errors import DataError, import_extra, listing, require
from fastcard.fitting.binning import bin_columns
from fastcard.fitting.opening import Opened, open_candidates
from fastcard.fitting.recipe import Recipe
from fastcard.fitting.subsets import outcomes, screened
from fastcard.integrations.challenger_models import Challenger, Encoder, Matrix, build
from fastcard.progress import stage
from fastcard.threads import ordered_map
from fastcard.validation.measures.delong import compare_auc
from fastcard.validation.measures.ranking import auc, ks
from fastcard.validation.results import Result

Risks = NDArray[np.float64]

CHALLENGERS = get_args(Challenger)
_SHUFFLED_ROWS = 10_000
_BLOCK_ROWS = 20_000
_MODELS = {
    "model": pl.String,
    "train_rows": pl.Int64,
    **dict.fromkeys(("train_auc", "auc", "ks", "auc_over_card", "p_value"), pl.Float64),
}


class Challenge(Result, frozen=True, eq=False, kw_only=True):
    test_rows: int
    models: pl.DataFrame
    """model, train_rows, train_auc, auc, ks, auc_over_card, p_value (DeLong's paired test against the card)."""
    importances: pl.DataFrame
    """feature, then for each model the test AUC that it loses when the feature is shuffled."""
    left_out: dict[str, str]
    """The columns that no challenger saw, with the reason."""

    def sections(self) -> list[str | tuple[str, pl.DataFrame]]:
        return [f"Test rows: {self.test_rows:,}", ("Models", self.models), ("AUC lost by shuffling", self.importances)]


@freeing()
def challenge(
    card: Scorecard,
    train: Data,
    test: Data,
    *,
    models: Iterable[Challenger] | Challenger = CHALLENGERS,
    max_rows: int | None = 200_000,
    seed: int = 0,
) -> Challenge:
    """Train other models on the rows that fitted `card`, with its outcome, weights and candidates, and test them all.

    They need a matrix in memory, so each of `train` and `test` is sampled down to `max_rows`.
    """
    require(isinstance(card, Scorecard), f"Give a card first, not {type(card).__name__}.")
    names: list[Any] = names_of(models)
    require(
        bool(names) and set(names) <= set(CHALLENGERS),
        f"models must be among {listing(CHALLENGERS)}, not {listing(names)}.",
    )
    sound = max_rows is None or (is_whole(max_rows) and max_rows >= 100)
    require(sound, f"max_rows must be a whole number, 100 or more, or None, not {max_rows!r}.")
    seed = whole_number("seed", seed, 0)
    import_extra("sklearn", "sklearn")
    stage("Reading")
    opened = open_candidates(train, Recipe.from_record(card.recipe))
    # A column on the card is fair for a challenger. Every other must pass the screens, even if the fit had none.
    own = {name: plan for name, plan in opened.plans.items() if name in card.readings}
    others = screened(opened, [name for name in opened.plans if name not in own])
    choices = others.choices | bin_columns(replace(opened, plans=own), keep_codes=False).choices
    encode = Encoder({name: choices[name] for name in opened.plans if name in choices})
    reasons = opened.left_out | others.left_out
    left_out = {name: card.left_out.get(name, why) if why == "excluded" else why for name, why in reasons.items()}

    learn, judge = (_rows(card, opened, encode, data, max_rows) for data in (train, test))
    (bad, weight), (test_bad, test_weight) = outcomes(learn), outcomes(judge)
    few = judge[sample_rows(judge.height, _SHUFFLED_ROWS)]
    order, card_risk = scatter(np.arange(few.height), int(seed)).argsort(), partial(_card_risk, card)
    baseline = card_risk(judge)

    def line(train_risk: Risks, risk: Risks) -> tuple[float | None, ...]:
        against = compare_auc(test_bad, risk, baseline, test_weight)
        gap = ks(test_bad, risk, test_weight)
        return auc(bad, train_risk, weight), against.first, gap, against.difference, against.p_value

    features = list(dict.fromkeys([*encode.rules, *card.readings]))
    lines = [("card", card.development.rows, *line(card_risk(learn), baseline))]
    mixed = (few.with_columns(few.get_column(name).gather(order)) for name in features)
    lost = {"card": _losses(few, card_risk(few), map(card_risk, mixed))}
    for name in names:
        stage(f"Training the {name} challenger")
        matrices = [encode(rows, blank_specials=name == "logistic") for rows in (learn, judge, few)]
        model = build(name, encode.categorical, learn.height, int(seed))
        # Boosting's threads wait for each other at every node, and stall many times over on a busy machine.
        openmp = ThreadpoolController().select(user_api="openmp")
        with openmp.limit(limits=1):
            model.fit(matrices[0], bad, model__sample_weight=None if weight is None else weight / weight.mean())
        if name == "forest":
            model.set_params(model__n_jobs=1)  # predictions are spread over threads by rows
        risk = partial(_model_risks, model, openmp)
        lines.append((name, learn.height, *line(*(np.concatenate(risk(_blocks(rows))) for rows in matrices[:2]))))
        whole, *shuffled = risk(chain(matrices[2:], (_shuffled(matrices[2], at, order) for at in range(len(features)))))
        lost[name] = _losses(few, whole, shuffled)
    importances = pl.DataFrame({"feature": features, **lost}, {"feature": pl.String} | dict.fromkeys(lost, pl.Float64))
    return Challenge(
        test_rows=judge.height,
        models=pl.DataFrame(lines, _MODELS, orient="row"),
        importances=importances.sort(pl.mean_horizontal(*lost), descending=True, maintain_order=True),
        left_out={name: reason for name, reason in left_out.items() if name != opened.recipe.target},
    )


def _rows(card: Scorecard, opened: Opened, encode: Encoder, data: Data, most: int | None) -> pl.DataFrame:
    """Typed rows with outcomes, for the card and the challengers alike."""
    table, source = open_source(data)
    own, readings = card.development, {name: opened.book.readings[name] for name in encode.rules} | card.readings
    labelled = label_rows(table, source, own.outcome.target, weight=own.weight, outcome=own.outcome)
    if len({role for _, role, _ in labelled.statuses} & {"bad", "good"}) < 2:
        raise DataError("The training and the test rows must each hold both bads and goods.")
    book = open_book(table, labelled, readings, {})
    with book.naming_faults():
        return book.source.sample(book.rows, most or book.rows).rechunk()


def _card_risk(card: Scorecard, rows: pl.DataFrame) -> Risks:
    return card.pd(card.scorer.place(rows).score)


def _blocks(matrix: Matrix) -> list[Matrix]:
    return np.array_split(matrix, -(-len(matrix) // _BLOCK_ROWS))


def _model_risks(model: Any, openmp: ThreadpoolController, matrices: Iterable[Matrix]) -> list[Risks]:
    """A thread takes a whole matrix, so that none waits for another."""

    def risks(matrix: Matrix) -> Risks:
        with openmp.limit(limits=1):  # the limit is each thread's own
            # Rounding keeps equal rows tied, whatever their places in the matrix.
            found: Risks = model.predict_proba(matrix)[:, 1].astype(np.float64).round(12)
        return found

    with warnings.catch_warnings():  # scikit-learn swaps the filters, and threads may put them back out of turn
        return list(ordered_map(risks, matrices))


def _shuffled(matrix: Matrix, place: int, order: NDArray[np.intp]) -> Matrix:
    mixed = matrix.copy(order="F")
    mixed[:, place : place + 1] = matrix[order, place : place + 1]
    return mixed


def _losses(rows: pl.DataFrame, whole: Risks, shuffled: Iterable[Risks]) -> list[float | None]:
    bad, weight = outcomes(rows)
    best = auc(bad, whole, weight)
    return [None if best is None else best - (auc(bad, risk, weight) or 0.0) for risk in shuffled]
