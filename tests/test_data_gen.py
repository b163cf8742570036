import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from fastcard.data.synthetic import CHUNK_ROWS, loan_book


@pytest.fixture
def generate(tmp_path, pytestconfig):
    def run(script, *options):
        command = [sys.executable, "-W", "error", "-m", f"data_gen.{script}", tmp_path / "book", *map(str, options)]
        subprocess.run(command, cwd=pytestconfig.rootpath, check=True)
        return tmp_path / "book"

    return run


def test_the_parquet_book_is_the_book_in_memory(generate):
    path = generate("loan_book", "--rows", CHUNK_ROWS + 7, "--seed", 2)
    assert_frame_equal(pl.read_parquet(path), loan_book(CHUNK_ROWS + 7, seed=2))


def test_the_raw_file_spells_the_same_loans(generate):
    raw = pl.read_csv(generate("raw_csv", "--rows", 2_000), infer_schema=False)
    book = loan_book(2_000, statuses=True)
    assert raw.shape == (2_000, 74)
    assert [float(rate.removesuffix("%")) for rate in raw["int_rate"]] == book["int_rate"].to_list()
    assert raw["issue_d"].to_list() == [f"{day:%b-%Y}" for day in book["issue_d"]]
    assert set(raw["term"]) == {" 36 months", " 60 months"}
    assert {"n/a", "< 1 year", "10+ years"} < set(raw["emp_length"])
    assert set(raw.filter(pl.col("recoveries").cast(pl.Float64) > 0)["loan_status"]) == {"Charged Off"}


def test_the_wide_book_has_strong_and_empty_blocks(generate):
    book = pl.read_parquet(generate("wide_book", "--rows", 30_000, "--columns", 65))
    assert book.shape == (30_000, 66)
    assert roc_auc_score(book["bad"], book["block000_balance00"]) > 0.58
    assert roc_auc_score(book["bad"], book["block002_balance00"]) == pytest.approx(0.5, abs=0.02)
    assert book.select(pl.corr("block000_balance00", "block000_ratio01", method="spearman")).item() > 0.8
    assert book["block001_count02"].has_nulls()


def test_branches_matter_across_seeds(generate):
    def read(seed):
        options = ["--rows", 20_000, "--employers", 10_000, "--branches", 50, "--seed", seed]
        return pl.read_parquet(generate("many_categories", *options))

    train, test = read(0), read(1)
    assert (train["employer"].n_unique(), train["branch"].n_unique()) == (10_000, 50)
    test = test.join(train.group_by("branch").agg(rate=pl.col("bad").mean()), on="branch")
    assert roc_auc_score(test["bad"], test["rate"]) > 0.57
