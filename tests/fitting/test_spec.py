import datetime
import tomllib

import msgspec
import polars as pl
import pytest
from small_books import book

import fastcard as fc
from fastcard.errors import OptionError
from fastcard.fitting.recipe import Options
from fastcard.storage import to_json


@pytest.fixture(scope="module")
def loans():
    rows = pl.int_range(pl.len())
    return book().with_columns(
        day=pl.date(2020, 1 + rows % 12, 1),
        since=pl.date(2010, 1, 1) + pl.duration(days=(pl.col("z") * 300).cast(int) + rows % 700),
        code=(pl.col("x") + rows % 3).round(),
        w=1 + rows % 3,
        flag=pl.col("bad") == 0,
    )


def written(tmp_path, text):
    (tmp_path / "model.toml").write_text(text, encoding="utf-8")
    return fc.Spec.load(tmp_path / "model.toml")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"selection": None, "as_of": "2021-03-04", "exclude": "flag", "binning": fc.Quantile(max_bins=3)},
        {"selection": fc.Selection(max_categories=None, max_vif=10, method=fc.Stepwise(p_remove=1)), "weight": "w"},
        {"model": fc.Logistic(bounds={"x": (None, 2), "z": (0, None)}, at_least=[("x", "z")], per_bin=True)},
        {"time": "day", "categorical": "code", "ordered": "code", "specials": {"code": [0]}, "keep": "code"},
        {
            "overrides": {
                "x": fc.Manual(cuts=[0], specials=[(9, 1)], missing=0, notes='"é"\n'),
                "z": fc.ChiMerge(significance=None),
            }
        },
        {"target": "flag", "bad": False, "exclude": "bad", "scaling": fc.Scaling(500, 1, 33, 2), "fallback": "worst"},
    ],
)
def test_a_cards_spec_builds_it_again_byte_for_byte(loans, options, tmp_path):
    card = fc.fit(loans, **{"target": "bad"} | options)
    card.save(tmp_path / "card.json")
    spec = written(tmp_path, fc.Spec.from_card(fc.load(tmp_path / "card.json")).to_toml())
    assert to_json(spec.fit(loans)) == to_json(card) == to_json(fc.fit(loans, **spec.options))


def test_edits_and_reading_options_are_in_the_spec(loans, tmp_path):
    loans.drop("day", "since").write_csv(tmp_path / "loans.csv", include_header=False)
    data = fc.Raw(tmp_path / "loans.csv", header=False)
    bins = fc.fit_bins(data, "column_3").split("column_1", 0.123456, note="Policy.").set_neutral("column_2", 1)
    card = fc.fit(data, "column_3", binning=bins)
    assert to_json(written(tmp_path, fc.Spec.from_card(card).to_toml()).fit(tmp_path / "loans.csv")) == to_json(card)


def test_a_spec_has_a_key_for_every_option():
    assert set(Options.__annotations__) <= set(fc.Spec.__struct_fields__)


def test_short_forms_mean_what_the_long_ones_do(tmp_path):
    text = """
        target = "y"
        bad = false
        weight = false
        selection = false
        ordered = ["grade"]
        binning = "chi_merge"
        specials.a = 99
        overrides.a = { cuts = [1, 2] }
        overrides.b = { max_bins = 3 }
    """
    assert written(tmp_path, text) == fc.Spec(
        target="y",
        bad=(False,),
        selection=None,
        ordered={"grade": ()},
        binning=fc.ChiMerge(),
        specials={"a": (99,)},
        overrides={"a": fc.Manual(cuts=[1, 2]), "b": fc.Optimal(max_bins=3)},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('targt = "y"', "no key 'targt'. Did you mean 'target'"),
        ("binning.max_bin = 3", "no key 'binning.max_bin'. Did you mean 'max_bins'"),
        ('binning.methd = "quantile"', "Did you mean 'method'"),
        ('binning.method = "chimerge"', "Did you mean 'chi_merge'"),
        ('overrides.age = {method = "manual", cut = [1]}', "no key 'overrides.age.cut'. Did you mean 'cuts'"),
        ("overrides.age = {cuts = [1], nutral = [1]}", "Did you mean 'neutral'"),
        ('selection.method = {name = "lasso", fold = 3}', "no key 'selection.method.fold'. Did you mean 'folds'"),
        ('reading.seperator = ";"', "no key 'reading.seperator'. Did you mean 'separator'"),
        ("reading.separator = 3", "Expected `str`, got `int` - at `separator`"),
        ("scaling.zzz = 1", "The keys here are 'points'"),
        ('scaling.pdo = "20"', "Expected `float`, got `str` - at `scaling.pdo`"),
        ("binning.max_bins = 0", "max_bins must be a whole number"),
        ("holdout = 30", "share between 0 and 1"),
        ("target = ", "not UTF-8 TOML"),
    ],
)
def test_a_faulty_spec_is_explained(tmp_path, text, message):
    with pytest.raises(OptionError, match=message):
        written(tmp_path, text)


@pytest.mark.parametrize(
    ("keys", "first_month"),
    [
        ({"holdout": 0.25, "seed": 3}, 1),
        ({"holdout": 0.25, "time": "day"}, 10),
        ({"holdout": datetime.date(2020, 7, 1), "time": "day"}, 7),
    ],
)
def test_held_out_rows_are_not_fitted_on(loans, keys, first_month):
    card, held = fc.Spec(target="bad", **keys).fit_with_holdout(loans)
    held = fc.read(held).collect()
    assert held["day"].min().month == first_month
    assert len(held) / len(loans) == pytest.approx(0.5 if first_month == 7 else 0.25, abs=0.002)
    alone = fc.fit(loans.join(held, on="x", how="anti", maintain_order="left"), "bad", time=keys.get("time"))
    assert to_json(msgspec.structs.replace(card, recipe=alone.recipe)) == to_json(alone)
    assert to_json(fc.Spec.from_table(tomllib.loads(fc.Spec.from_card(card).to_toml())).fit(loans)) == to_json(card)


def test_a_spec_takes_options_as_fit_does(loans, tmp_path):
    bins = fc.fit_bins(loans, target="bad", features=["x", "z"], weight="w").merge("x", 0, 1, note="Policy.")
    for options in ({"bad": 1, "features": "code", "specials": {"code": 2}}, {"binning": bins, "keep": "z"}):
        fc.Spec(target="bad", **options).save(tmp_path / "spec.toml")
        assert fc.Spec.load(tmp_path / "spec.toml").fit(loans) == fc.fit(loans, target="bad", **options)
    assert fc.Spec(holdout="2020-07-01", data="a.csv") == fc.Spec(holdout=datetime.date(2020, 7, 1), data=("a.csv",))
