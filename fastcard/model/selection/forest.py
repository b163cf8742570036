"""Random-forest importances of the WOE values, on the sample."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fastcard.data.codes import CodedRows, scatter
from fastcard.errors import import_extra
from fastcard.model.design import Term
from fastcard.model.selection.options import Forest
from fastcard.threads import thread_count

MAX_CELLS = 20_000_000
"""A forest needs a matrix, so a very wide sample is thinned to this size."""


def importances(rows: CodedRows, terms: Sequence[Term], method: Forest) -> pl.DataFrame:
    """feature, importance: each term's share of the fall in impurity."""
    ensemble = import_extra("sklearn.ensemble", "sklearn")
    sample = rows.sample()
    share = MAX_CELLS / (sample.rows * len(terms))
    values, bad, weight = [], [], []
    for block in sample.blocks:
        taken = scatter(block.first_row + np.arange(len(block.bad)), method.seed + 1) / 2.0**64 <= share
        woe = [term.woe.astype(np.float32)[term.bin_of_code[block.codes[term.column, taken]]] for term in terms]
        values.append(np.column_stack(woe))
        bad.append(block.bad[taken])
        weight.append(block.weight[taken] if len(block.weight) else np.ones(taken.sum()))
    forest = ensemble.RandomForestClassifier(
        method.trees,
        max_depth=method.max_depth,
        min_samples_leaf=20,
        random_state=method.seed % 2**32,
        n_jobs=thread_count(),
    )
    forest.fit(np.concatenate(values), np.concatenate(bad), np.concatenate(weight) if sample.weighted else None)
    return pl.DataFrame({"feature": [term.name for term in terms], "importance": forest.feature_importances_})


def unimportant(table: pl.DataFrame, method: Forest) -> dict[str, str]:
    return {
        name: f"its share of the forest's importance is {share:.3g}, below min_importance={method.min_importance:g}"
        for name, share in table.iter_rows()
        if share < method.min_importance
    }
