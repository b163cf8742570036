"""toad's `ScoreCard` on tree bins: its `chi` method starts from every distinct value, and is far slower."""

import pandas as pd
import toad

from benchmarks.peers import MAX_BINS, MIN_IV, MIN_SHARE, SOLVER, TARGET, Fitted

read = pd.read_parquet


def fit(frame: pd.DataFrame) -> Fitted:
    columns, bad = frame.drop(columns=TARGET), frame[TARGET]
    combiner = toad.transform.Combiner()
    combiner.fit(columns, y=bad, method="dt", n_bins=MAX_BINS, min_samples=MIN_SHARE, empty_separate=True)
    binned = combiner.transform(columns)
    # `toad.selection.select` would bin every column a second time.
    kept = [name for name in binned if toad.stats.IV(binned[name], bad) >= MIN_IV]
    woe = toad.transform.WOETransformer()
    card = toad.ScoreCard(combiner=combiner, transer=woe, solver=SOLVER, max_iter=1_000)
    card.fit(woe.fit_transform(binned[kept], bad), bad)
    return Fitted(kept, card.predict)
