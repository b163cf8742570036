"""The other jobs of a scorecard project, as a competent analyst would write them in pandas and scikit-learn.

Most give less than fastcard's function does: the main table or figure, with no checks, tests or intervals.
"""

from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.decomposition import NMF
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, train_test_split

from benchmarks.peers import SOLVER, TARGET, Fitted
from benchmarks.peers.with_pandas import binned, fit


class Card:
    """Whole points by coarse bin, fitted on all the given features."""

    def __init__(self, rows: pd.DataFrame, features: list[str]) -> None:
        self.bins = {name: binned(rows[name], rows[TARGET]) for name in features}
        self.coarse = {
            name: np.searchsorted(b.starts, np.arange(len(b.woe)), "right") - 1 for name, b in self.bins.items()
        }
        self.woe = {name: b.woe[b.starts] for name, b in self.bins.items()}
        codes = self.codes(rows)
        model = LogisticRegression(solver=SOLVER).fit(self.woes(codes), rows[TARGET])
        weights = zip(features, model.coef_[0], strict=True)
        self.points = {name: np.round(-29 * weight * self.woe[name]).astype(int) for name, weight in weights}
        self.shares = {name: np.bincount(codes[name], minlength=len(self.woe[name])) / len(rows) for name in features}
        self.cuts = np.unique(np.quantile(self.total(codes), np.arange(1, 10) / 10))

    def codes(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        return {name: self.coarse[name][b.fine.coder(rows[name])] for name, b in self.bins.items()}

    def woes(self, codes: dict[str, np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame({name: self.woe[name][own] for name, own in codes.items()}, copy=False)

    def total(self, codes: dict[str, np.ndarray]) -> np.ndarray:
        return sum(self.points[name][own] for name, own in codes.items())

    def score(self, rows: pd.DataFrame) -> pd.DataFrame:
        score = self.total(self.codes(rows))
        return pd.DataFrame({"score": score, "pd": expit(-1.7 - score / 29)}, index=rows.index, copy=False)

    def reasons(self, rows: pd.DataFrame) -> pd.DataFrame:
        codes = self.codes(rows)
        lost = np.column_stack([self.points[name][own] - self.points[name].max() for name, own in codes.items()])
        worst = lost.argsort(axis=1)[:, :4]
        reasons = {f"reason_{n}": pd.Categorical.from_codes(own, list(codes)) for n, own in enumerate(worst.T)}
        return pd.DataFrame({"score": self.total(codes), **reasons})


def per_bin(rows: pd.DataFrame) -> LogisticRegression:
    card = Card(rows, list(rows.columns.drop(TARGET)))
    starts = np.cumsum([0, *map(len, card.woe.values())])
    places = np.column_stack(list(card.codes(rows).values())) + starts[:-1]
    ends = np.arange(len(rows) + 1) * places.shape[1]
    one_hot = sparse.csr_array((np.ones(places.size), places.ravel(), ends))
    return LogisticRegression(solver=SOLVER).fit(one_hot, rows[TARGET])


def held_out_auc(model: Fitted, rows: pd.DataFrame) -> float:
    return roc_auc_score(rows[TARGET], -model.score(rows))


def split(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return train_test_split(rows, test_size=0.3, stratify=rows[TARGET], random_state=0)


def cross_validate(rows: pd.DataFrame, folds: int) -> list[float]:
    splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(rows, rows[TARGET])
    return [held_out_auc(fit(rows.iloc[train]), rows.iloc[test]) for train, test in splits]


def fit_with_rejects(accepts: pd.DataFrame, rejects: pd.DataFrame) -> Fitted:
    """Parcelling, which needs no weights and so adds each reject once."""
    drawn = np.random.default_rng(0).random(len(rejects)) < expit(-1 - fit(accepts).score(rejects))
    return fit(pd.concat([accepts, rejects.assign(**{TARGET: drawn.astype("int8")})], ignore_index=True))


def boosting(card: Card, rows: pd.DataFrame) -> tuple[object, ...]:
    """The model, rows and importances of fastcard's challenger. Both sides spend their time inside scikit-learn."""
    rows = rows.sample(min(len(rows), 200_000), random_state=0)
    columns = rows[list(card.bins)]
    columns = columns.astype(dict.fromkeys(columns.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(
        max_iter=500,
        max_leaf_nodes=15,
        min_samples_leaf=max(20, len(rows) // 200),
        max_features=0.3,
        early_stopping=True,
        n_iter_no_change=20,
        random_state=0,
    ).fit(columns, rows[TARGET])
    lost = permutation_importance(model, columns[:10_000], rows[TARGET][:10_000], scoring="roc_auc", n_repeats=1)
    risks = model.predict_proba(columns)[:, 1], card.score(rows)["pd"]
    return lost, *(roc_auc_score(rows[TARGET], risk) for risk in risks)


def by_score(card: Card, rows: pd.DataFrame, *groups: str) -> pd.DataFrame:
    return rows[TARGET].groupby([*(rows[name] for name in groups), card.score(rows)["score"]]).agg(["size", "sum"])


def evaluate(card: Card, rows: pd.DataFrame) -> tuple[float, float, pd.DataFrame]:
    scored = card.score(rows).assign(bad=rows[TARGET])
    goods, bads, _ = roc_curve(scored["bad"], -scored["score"])
    return auc(goods, bads), (bads - goods).max(), scored.groupby(card.cuts.searchsorted(scored["score"])).mean()


def by_period(card: Card, rows: pd.DataFrame, time: str, period: str) -> dict[str, pd.DataFrame]:
    """Rows and bads by period and bin, for each feature and for the score's bands."""
    codes, periods = card.codes(rows), rows[time].dt.to_period(period).astype("category")
    codes["score"] = card.cuts.searchsorted(card.total(codes))
    return {name: rows[TARGET].groupby([periods, own]).agg(["size", "sum"]) for name, own in codes.items()}


def tabulate(card: Card, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: rows[TARGET].groupby(own).agg(["size", "sum"]) for name, own in card.codes(rows).items()}


def report(card: Card, rows: pd.DataFrame, time: str, path: Path) -> None:
    """A page of tables, with a Matplotlib chart for each feature and four for the score."""
    bins, bands = tabulate(card, rows), evaluate(card, rows)[2]
    months = by_period(card, rows, time, "M")["score"].groupby(level=0).sum()
    tables = [*bins.values(), bands, bands.cumsum(), months, card.woes(card.codes(rows[:50_000])).corr()]
    page = StringIO()
    for table in tables:
        figure = Figure()
        figure.subplots().plot(table.to_numpy())
        figure.savefig(page, format="svg")
        page.write(table.to_html())
    path.write_text(page.getvalue())


def histogram(rows: pd.DataFrame, name: str) -> object:
    """Charts are built and not rendered, on both sides."""
    return Figure().subplots().hist([own.dropna() for _, own in rows.groupby(TARGET)[name]], 40, density=True)


def box_plot(rows: pd.DataFrame, name: str) -> object:
    return Figure().subplots().boxplot([own.dropna() for _, own in rows.groupby(TARGET)[name]], showfliers=False)


def correlation(card: Card, rows: pd.DataFrame) -> object:
    """Of about 50,000 rows, as fastcard's is."""
    woes = card.woes(card.codes(rows[:: max(1, len(rows) // 50_000)]))
    return Figure().subplots().imshow(np.corrcoef(woes, rowvar=False))


def migration(card: Card, before: pd.DataFrame, after: pd.DataFrame, key: str) -> pd.Series:
    old, new = (
        rows[[key]].assign(band=card.cuts.searchsorted(card.total(card.codes(rows)))) for rows in (before, after)
    )
    return old.merge(new, on=key, validate="1:1").groupby(["band_x", "band_y"]).size()


def swaps(old: Card, new: Card, rows: pd.DataFrame) -> pd.DataFrame:
    first, second = (card.total(card.codes(rows)) for card in (old, new))
    approved = first >= 0
    return rows[TARGET].groupby([approved, second >= np.quantile(second, 1 - approved.mean())]).agg(["size", "mean"])


def paired_test(bad: np.ndarray, *risks: np.ndarray) -> np.ndarray:
    """The covariance of DeLong's placements, from midranks."""
    is_bad, ranks = bad == 1, [rankdata(risk) for risk in risks]
    return sum(
        np.cov([(rank[own] - rankdata(risk[own])) / (~own).sum() for rank, risk in zip(ranks, risks, strict=True)])
        / own.sum()
        for own in (is_bad, ~is_bad)
    )


def profile(rows: pd.DataFrame) -> tuple[object, ...]:
    counts = {name: values.value_counts() for name, values in rows.items()}
    return rows.describe(percentiles=[0.01, 0.25, 0.5, 0.75, 0.99]), rows.isna().mean(), counts, rows.duplicated().sum()


def psi(expected: np.ndarray, actual: np.ndarray) -> float:
    cuts = np.quantile(expected, np.arange(1, 10) / 10)
    old, new = (np.bincount(cuts.searchsorted(own), minlength=10) / len(own) + 1e-9 for own in (expected, actual))
    return (new - old) @ np.log(new / old)


def text_features(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    text = rows[name].str.strip()
    return rows.assign(present=text.fillna("") != "", length=text.str.len(), words=text.str.count(r"\S+"))


def topics(rows: pd.DataFrame, name: str) -> np.ndarray:
    """Fitted on at most 50,000 texts, as fastcard's are."""
    words, model = TfidfVectorizer(max_features=2000), NMF(8, random_state=0)
    model.fit(words.fit_transform(rows[name].sample(min(len(rows), 50_000), random_state=0)))
    return model.components_


def delinquency(history: pd.DataFrame) -> pd.Series:
    age = history["month"] - history.groupby("account")["month"].transform("min")
    found = history[age < 12].dropna().groupby("account").agg({"days": "max", "month": "nunique"})
    return (found["days"] >= 90).where((found["days"] >= 90) | (found["month"] == 12))
