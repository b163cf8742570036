import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from fastcard.data.synthetic import CHUNK_ROWS, FEATURES, loan_book, loan_chunks
from fastcard.errors import OptionError


@pytest.fixture(scope="module")
def book():
    return loan_book(CHUNK_ROWS + 50_000, true_pd=True)


def test_shape():
    book = loan_book(5_000)
    assert book.columns == ["id", "issue_d", "bad", "earliest_cr_line", *FEATURES]
    types = book.select(FEATURES).dtypes
    assert (sum(kind.is_numeric() for kind in types), types.count(pl.String)) == (32, 8)
    assert sum(column.has_nulls() for column in book) == 11
    assert (book["earliest_cr_line"] < book["issue_d"]).all()
    assert loan_book(0).schema == loan_book(1).schema == book.schema


def test_the_seed_alone_sets_the_rows():
    assert_frame_equal(loan_book(500, seed=3), loan_book(500, seed=3, true_pd=True).drop("true_pd"))
    assert not loan_book(500, seed=3).equals(loan_book(500, seed=4))


def test_chunks_are_bounded_and_do_not_repeat(book):
    assert [chunk.height for chunk in loan_chunks(CHUNK_ROWS + 1)] == [CHUNK_ROWS, 1]
    assert book["id"].is_unique().all()
    assert book.select("annual_inc", "tot_cur_bal", "installment", "dti").is_unique().all()


def test_outcomes_follow_the_true_pd(book):
    deciles = book.group_by(pl.col("true_pd").rank("ordinal") * 10 // (book.height + 1)).agg(
        z=(pl.col("bad") - pl.col("true_pd")).sum() / (pl.col("true_pd") * (1 - pl.col("true_pd"))).sum().sqrt()
    )
    assert deciles["z"].abs().max() < 3.5
    assert 0.14 < book["bad"].mean() < 0.22
    assert 0.70 < roc_auc_score(book["bad"], book["true_pd"]) < 0.78


def test_at_least_thirty_features_carry_signal(book):
    def chi_square_per_degree(name):
        key = pl.col(name) if book.schema[name] == pl.String else pl.col(name).rank("min") * 10 // book.height
        groups = book.group_by(key).agg(rate=pl.col("bad").mean(), rows=pl.len())
        mean = book["bad"].mean()
        return ((groups["rate"] - mean) ** 2 * groups["rows"]).sum() / (mean * (1 - mean)) / (groups.height - 1)

    strength = {name: chi_square_per_degree(name) for name in FEATURES}
    assert sum(value > 10 for value in strength.values()) >= 30
    assert strength["initial_list_status"] < 10


def test_a_valley_skew_and_mild_drift(book):
    low, middle, high = (
        book.filter(pl.col("open_acc").is_between(*ends))["bad"].mean() for ends in [(0, 4), (8, 11), (22, 999)]
    )
    assert middle < min(low, high)
    assert book["annual_inc"].skew() > 1
    by_year = book.group_by(pl.col("issue_d").dt.year()).agg(pl.col("revol_util").mean()).sort("issue_d")
    assert np.all((np.diff(by_year["revol_util"]) < 0) & (np.diff(by_year["revol_util"]) > -3))


def test_statuses_replace_the_flag():
    flags, named = loan_book(5_000), loan_book(5_000, statuses=True)
    assert "bad" not in named.columns
    assert set(zip(named["loan_status"], flags["bad"], strict=True)) == {
        ("Fully Paid", 0),
        ("Current", 0),
        ("Charged Off", 1),
        ("Late (31-120 days)", 1),
    }


@pytest.mark.parametrize("options", [{"rows": -1}, {"rows": 1e3}, {"rows": 5, "seed": -1}])
def test_bad_sizes_are_refused(options):
    with pytest.raises(OptionError, match="whole number"):
        loan_book(**options)
