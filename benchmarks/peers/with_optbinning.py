"""optbinning's `Scorecard`, with the trend chosen per column and empirical WOE for missing values."""

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET, Fitted

read = pd.read_parquet


def fit(frame: pd.DataFrame) -> Fitted:
    columns = frame.drop(columns=TARGET)
    binning = BinningProcess(
        list(columns),
        categorical_variables=list(columns.select_dtypes(exclude="number")),
        max_n_bins=MAX_BINS,
        min_bin_size=MIN_SHARE,
        selection_criteria={"iv": {"min": MIN_IV}},
        n_jobs=-1,
    )
    card = Scorecard(
        binning,
        LogisticRegression(solver=SOLVER, max_iter=1_000),
        scaling_method="pdo_odds",
        scaling_method_params={"pdo": 20, "odds": 20, "scorecard_points": 600},
    )
    card.fit(columns, frame[TARGET].to_numpy(), metric_missing="empirical", metric_special="empirical")
    return Fitted(list(card.binning_process_.get_support(names=True)), card.score)
