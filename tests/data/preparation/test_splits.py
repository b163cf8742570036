from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.data.synthetic import loan_book
from fastcard.errors import DataError, OptionError


@pytest.fixture(scope="module")
def book():
    frame = loan_book(20_000, statuses=True).select("id", "issue_d", "loan_status", "int_rate", row=pl.lit(1))
    return frame.with_columns(pl.col("loan_status").shift(7))


@pytest.mark.parametrize("share", [0.001, 0.3, 0.999])
def test_each_status_is_split_to_the_nearest_row(book, share):
    train, test = fc.prepare.stratified_split(book, target="loan_status", test_share=share)
    assert_frame_equal(pl.concat([train, test]).sort("id"), book)
    assert test["id"].is_sorted()
    for status, rows in book["loan_status"].value_counts().iter_rows():
        assert abs(test["loan_status"].eq_missing(status).sum() - share * rows) <= 0.5


def test_the_draw_depends_on_the_seed_and_not_on_storage(book, tmp_path):
    def drawn(data, seed=0):
        test = fc.prepare.stratified_split(data, target="loan_status", seed=seed).test
        return fc.read(test).select(pl.col("id").cast(pl.Int64)).collect()["id"].to_list()

    book.write_parquet(tmp_path / "book.parquet", row_group_size=777)
    book.with_columns(pl.col("loan_status") + " ").write_csv(tmp_path / "book.csv")
    expected = drawn(book)
    for data in (tmp_path / "book.parquet", tmp_path / "book.csv", book.lazy(), book.to_pandas()):
        assert drawn(data) == expected
    assert len(set(drawn(book, seed=1)) & set(expected)) == pytest.approx(0.3 * len(expected), rel=0.1)
    assert sum(number < book["id"].median() for number in expected) == pytest.approx(len(expected) / 2, rel=0.05)


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Float32, pl.Int8, pl.Categorical])
def test_targets_of_any_type(dtype):
    target = pl.Series([1, 0, 0, 0, None] * 20).cast(pl.String if dtype == pl.Categorical else dtype).cast(dtype)
    test = fc.prepare.stratified_split(pl.DataFrame({"*": target}), target="*", test_share=0.25).test
    assert sorted(test.to_series().value_counts()["count"]) == [5, 5, 15]


def test_a_query_without_a_fixed_order_gives_halves_that_never_overlap(book):
    query = book.lazy().group_by("id").agg(pl.col("loan_status").first())
    train, test = fc.prepare.stratified_split(query, target="loan_status")
    assert sorted([*train.collect()["id"], *test.collect()["id"]]) == book["id"].to_list()


def test_out_of_time(book):
    train, test = fc.prepare.out_of_time_split(book, time="issue_d", cutoff="2018-01-01")
    assert_frame_equal(test, book.filter(pl.col("issue_d") >= date(2018, 1, 1)))
    assert len(train) + len(test) == len(book)
    train, test = fc.prepare.out_of_time_split(book.lazy(), time="issue_d", test_share=0.2)
    assert train.collect()["issue_d"].max() < test.collect()["issue_d"].min()
    assert len(test.collect()) / len(book) == pytest.approx(0.2, abs=0.02)


def test_a_raw_file_stays_raw(real_data):
    path = real_data / "lendingclub/finished_train_sample.csv"
    halves = fc.prepare.out_of_time_split(path, time="issue_d")
    assert sum(len(half.frame.collect()) for half in halves) == 1_000
    assert halves.test.frame.collect()["int_rate"].str.ends_with("%").all()
    train, test = (fc.read(half).collect() for half in halves)
    assert train["issue_d"].max() < test["issue_d"].min()
    assert train["loan_amnt"].dtype.is_numeric()


def test_halves_remember_how_their_file_is_spelled(tmp_path):
    path = tmp_path / "book.csv"
    path.write_text("bad;amount;home\n" + "1;1.200; NA\n0;1.200; NA\n" * 10)
    test = fc.prepare.stratified_split(fc.Raw(path, decimal=","), target="bad").test
    assert fc.read(test).collect().select("amount", "home").rows() == [(1200, None)] * 6


def test_a_half_of_a_large_file_holds_only_its_own_rows(book, tmp_path, monkeypatch):
    monkeypatch.setattr("fastcard.data.read._is_small", lambda table: False)
    book.write_csv(tmp_path / "book.csv")
    train, test = fc.prepare.out_of_time_split(tmp_path / "book.csv", time="issue_d")
    assert sorted([*fc.read(train).collect()["id"], *fc.read(test).collect()["id"]]) == book["id"].to_list()


def test_bad_input(book):
    with pytest.raises(OptionError, match="test_share"):
        fc.prepare.stratified_split(book, target="loan_status", test_share=30)
    with pytest.raises(DataError, match="too few"):
        fc.prepare.stratified_split(book.head(1), target="loan_status")
    with pytest.raises(DataError, match="leaves a half empty"):
        fc.prepare.out_of_time_split(book, time="issue_d", cutoff=date(2030, 1, 1))
    with pytest.raises(DataError, match="missing in 3 rows"):
        fc.prepare.out_of_time_split(book.with_columns(pl.col("issue_d").shift(3)), time="issue_d")
    with pytest.raises(DataError, match="'int_rate'"):
        fc.prepare.out_of_time_split(book, time="int_rate")
