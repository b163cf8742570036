"""The scikit-learn models that challenge a card, and the matrix that they are given."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.binning.choose import Choice
from fastcard.binning.lookup import lookup
from fastcard.binning.rule import Groups, Intervals
from fastcard.data.values.floats import comparable, floats
from fastcard.errors import import_extra
from fastcard.threads import thread_count

Challenger = Literal["tree", "forest", "boosting", "logistic"]
Matrix = NDArray[np.float32]

MOST_LEVELS = 60
"""The rarer categories of a column share one level."""
_LARGEST = 1e30


class Encoder:
    """A column per candidate: numbers with NaN for missing, or the level of each category."""

    def __init__(self, choices: Mapping[str, Choice]) -> None:
        self.rules = {name: choice.fine.rule for name, choice in choices.items()}
        self.categorical = np.array([isinstance(rule, Groups) for rule in self.rules.values()])
        self._levels = {}
        for name, choice in choices.items():
            if isinstance(choice.fine.rule, Groups):
                rank = (-np.append(choice.fine.counts.rows, 0)).argsort(kind="stable").argsort()
                self._levels[name] = np.minimum(rank, MOST_LEVELS)

    def __call__(self, rows: pl.DataFrame, *, blank_specials: bool) -> Matrix:
        matrix = np.empty((rows.height, len(self.rules)), np.float32, order="F")
        for place, (name, rule) in enumerate(self.rules.items()):
            column = rows.get_column(name)
            if isinstance(rule, Intervals):
                values = floats(column)
                if blank_specials and rule.specials:
                    codes = comparable(np.array(list(rule.special_slots)), column.dtype)
                    values = np.where(np.isin(values, codes), np.nan, values)
                matrix[:, place] = values.clip(-_LARGEST, _LARGEST)
            else:
                matrix[:, place] = self._levels[name].take(lookup(rule)(column))
        return matrix


def build(name: Challenger, categorical: NDArray[np.bool_], rows: int, seed: int) -> Any:
    """A pipeline whose last step is "model". Leaves grow with the book, since small ones only learn noise."""
    import_extra("sklearn", "sklearn")
    from sklearn import compose, ensemble, impute, linear_model, pipeline, preprocessing, tree

    numbers, seed, leaf = "passthrough", seed % 2**32, max(20, rows // 200)
    if name == "boosting":
        model = ensemble.HistGradientBoostingClassifier(
            learning_rate=0.05 if rows < 50_000 else 0.1,
            max_iter=500,
            max_leaf_nodes=15,
            min_samples_leaf=leaf,
            l2_regularization=1.0,
            max_features=0.3,
            early_stopping=rows >= 200,
            n_iter_no_change=20,
            random_state=seed,
        )
    elif name == "logistic":
        imputer = impute.SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        widen = preprocessing.FunctionTransformer(np.float64)
        numbers = pipeline.make_pipeline(widen, imputer, preprocessing.StandardScaler())
        model = linear_model.LogisticRegression(C=0.05, solver="newton-cholesky", max_iter=200)
    elif name == "tree":
        model = tree.DecisionTreeClassifier(max_depth=8, min_samples_leaf=leaf, random_state=seed)
    else:
        model = ensemble.RandomForestClassifier(
            min_samples_leaf=max(3, rows // 2000),
            max_samples=50_000 if rows > 50_000 else None,
            n_jobs=thread_count(),
            random_state=seed,
        )
    # Boosting's own handling of categories overfits those with many levels, so it gets them one-hot too.
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    inputs = compose.ColumnTransformer([("numbers", numbers, ~categorical), ("categories", one_hot, categorical)])
    return pipeline.Pipeline([("inputs", inputs), ("model", model)])
