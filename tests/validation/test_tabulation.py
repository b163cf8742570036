import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from small_books import book

import fastcard as fc
from fastcard.errors import OptionError


def dated(rows, seed):
    return book(
        rows,
        seed,
        kind=lambda f, r: np.where(f["z"].to_numpy() > r.normal(size=len(f)), "a", "b"),
        w=lambda f, r: r.uniform(1, 5, len(f)),
    ).with_columns(day=pl.date(2020, 1 + pl.int_range(pl.len()) % 12, 1))


@pytest.mark.parametrize("fit", [fc.fit, fc.fit_bins])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_development_rows_give_the_development_table(fit, weight):
    loans = dated(4000, 0)
    fitted, names = fit(loans, "bad", weight=weight), ["feature", "bin", "rows", "goods", "bads", "woe", "iv"]
    found = fc.tabulate(fitted, loans)
    assert_frame_equal(found.table.select(names), fitted.table().select(names))
    assert found.features["psi"].max() == pytest.approx(0, abs=1e-9)


def test_each_period_of_other_rows_is_counted_in_the_frozen_bins(tmp_path):
    bins = fc.fit_bins(dated(4000, 0), "bad", features=["x", "kind"], time="day").set_cuts("x", [-1, 0.5])
    later = dated(70_000, 1).with_columns(
        kind=pl.when(pl.col("day").dt.month() == 12).then(pl.lit("new")).otherwise("kind"),
        bad=pl.when(pl.int_range(pl.len()) >= 10).then("bad"),
    )
    later.write_parquet(tmp_path / "later.parquet")
    found = fc.tabulate(bins, tmp_path / "later.parquet", period="quarter")
    keys = {"period": pl.col("day").dt.quarter(), "bin": (pl.col("x") > -1).cast(int) + (pl.col("x") > 0.5)}
    wanted = later.drop_nulls("bad").group_by(**keys).agg(pl.len(), pl.col("bad").sum()).sort("period", "bin")
    table = found.table.filter(feature="x")
    assert table.select("rows", "bads").rows() == wanted.select("len", "bad").rows()
    goods, bads = table.filter(period="2020-Q2").select("goods", "bads").to_numpy().T
    assert table.filter(period="2020-Q2")["woe"].to_list() == pytest.approx(
        np.log(goods / goods.sum() / bads * bads.sum())
    )
    assert found.table.filter(bin="(no bin)")["rows"].to_list() == [0, 0, 0, (later["kind"] == "new").sum()]
    assert found.set_aside == {"rows with no outcome": 10}


def test_one_class_or_no_rows_give_no_woe():
    loans = dated(2000, 0)
    bins = fc.fit_bins(loans, "bad", features="x")
    assert fc.tabulate(bins, loans.filter(bad=0)).table["woe"].is_null().all()
    assert fc.tabulate(bins, loans.head(0)).table["rows"].sum() == 0
    with pytest.raises(OptionError, match="time="):
        fc.tabulate(bins, loans, period="month")


def test_a_neutral_bin_is_no_change_in_iv():
    frame = dated(3000, 0)
    result = fc.tabulate(fc.fit_bins(frame, target="bad", features=["x"]).set_neutral("x", 0), frame)
    assert result.features["iv"].item() == pytest.approx(result.features["development_iv"].item())
    assert abs(result.table["woe"][0]) > 0.3
