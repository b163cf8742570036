import msgspec
import polars as pl
import pytest

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.card.parts import Condition, Segment, Split
from fastcard.data.values.readings import Months
from fastcard.errors import DataError, OptionError
from tests.random_cards import feature, plain_card, random_card, reference

AGE = feature("age", Intervals((25.0, 40.0), ((99.0, 3),), 4), [-10, 0, 12, -3, -20])
HOME = feature("home", Groups((("own", "mortgage"), ("rent",))), [8, -6])
RATE = feature("rate", Intervals((0.1,)), [5, -5])
CARD = plain_card(AGE, HOME, RATE)
PACK = fc.deploy.parity_pack(CARD)
RESULTS = CARD.score(PACK, keep=["parity_row"], points=True, reasons=4)


@pytest.mark.parametrize("seed", range(20))
def test_the_pack_reaches_every_slot_and_both_sides_of_every_cut(seed):
    card = random_card(seed, months=False, fallback="neutral")
    pack = fc.deploy.parity_pack(card, plain=True)
    for record in pack.to_dicts():
        assert record["expected_score"] == reference(card, record)["score"]
    for segment in card.segments:
        rows = pack.filter(parity_segment=segment.name)
        for own in segment.features if rows.height else ():
            values = rows[own.name].to_list()
            assert {own.rule.slot(value) for value in values} >= set(range(own.rule.size))
            assert None in values
            for cut in getattr(own.rule, "cuts", ()):
                near = [
                    value for value in values if value is not None and abs(value - cut) <= 1e-10 * (abs(cut) or 1e8)
                ]
                assert min(near) < cut < max(near)
                assert cut in near


def test_the_pack_reaches_every_bin_of_a_date():
    card = plain_card(feature("x", Intervals((0.0, 11.0), missing=3), [1, 2, 3, 4]), readings={"x": Months(time="t")})
    pack = fc.deploy.parity_pack(card)
    assert set(pack["expected_points_x"]) == {1, 2, 3, 4}
    assert pack["t"].has_nulls()


def test_only_a_plain_pack_keeps_to_finite_numbers():
    assert not PACK["age"].is_finite().all()
    assert fc.deploy.parity_pack(CARD, plain=True)["age"].is_finite().all()


def test_a_column_named_as_the_packs_own_is_refused():
    with pytest.raises(OptionError, match="expected_score"):
        fc.deploy.parity_pack(plain_card(msgspec.structs.replace(RATE, name="expected_score")))


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize("seed", range(4))
def test_files_verify_in_any_order_of_rows(tmp_path, seed, ending):
    card = random_card(seed, awkward=True, fallback="worst")
    pack = fc.deploy.parity_pack(card)
    fc.deploy.write_pack(pack, tmp_path / f"pack{ending}")
    card.score(pack, keep=["parity_row"], points=True, reasons=4).reverse().write_csv(tmp_path / "results.csv")
    verdict = fc.deploy.verify(tmp_path / f"pack{ending}", tmp_path / "results.csv")
    assert verdict
    assert not verdict.absent


def changed(own, **fields):
    features = [msgspec.structs.replace(f, **fields) if f is own else f for f in (AGE, HOME, RATE)]
    return plain_card(*features)


@pytest.mark.parametrize("points", [True, False])
@pytest.mark.parametrize(
    ("other", "culprit"),
    [
        (changed(AGE, rule=Intervals((24.9999999, 40.0), ((99.0, 3),), 4)), "age"),
        (changed(AGE, rule=Intervals((25.0, 40.0), ((98.0, 3),), 4)), "age"),
        (changed(HOME, rule=Groups((("own",), ("rent", "mortgage")))), "home"),
        (changed(HOME, rule=Groups((("own", "OWN", "mortgage"), ("rent",)))), "home"),
        (changed(RATE, points=(6, -5)), "rate"),
        (changed(RATE, rule=Intervals((0.1,), missing=0)), "rate"),
    ],
)
def test_the_feature_that_differs_is_named(other, culprit, points):
    verdict = fc.deploy.verify(PACK, other.score(PACK, points=points))
    assert not verdict
    assert verdict.feature == culprit
    assert f"differs is {culprit!r}" in str(verdict)


@pytest.mark.parametrize(
    ("change", "column", "hint"),
    [
        (pl.col("score") + 1, "score", "base points"),
        (pl.col("pd") + 1e-11, "pd", "scaling"),
        (pl.col("reason_2").alias("reason_1"), "reason_1", "scores agree"),
        (pl.lit(None, pl.Float64).alias("score"), "score", "but is null"),
        (pl.lit("oops").alias("score"), "score", "but is oops"),
    ],
)
def test_other_differences(change, column, hint):
    verdict = fc.deploy.verify(PACK, RESULTS.with_columns(change))
    assert (verdict.ok, verdict.feature, set(verdict.differences["column"])) == (False, None, {column})
    assert hint in str(verdict)


def test_options_and_upper_case_names():
    loose = RESULTS.with_columns(pl.col("pd").round(8), reason_1=pl.lit("x")).rename(str.upper).reverse()
    verdict = fc.deploy.verify(PACK, loose, reasons=False, pd_tolerance=1e-8)
    assert verdict.ok
    assert "Not compared: 'reason_1'" in str(verdict)


@pytest.mark.parametrize(
    ("pack", "results", "message"),
    [
        (PACK, RESULTS.head(5), "have 5 rows"),
        (PACK, RESULTS.with_columns(parity_row=1), "lack parity_row 2"),
        (PACK, RESULTS.drop("score"), "no column 'score'"),
        (PACK.clear(), RESULTS.clear(), "no rows"),
        (RESULTS, PACK, "in a parity pack"),
    ],
)
def test_results_that_cannot_be_compared_are_refused(pack, results, message):
    with pytest.raises(DataError, match=message):
        fc.deploy.verify(pack, results)


def segmented(cut=30.0, points=(5, -5), sides=((0,), (1, 2))):
    features = (HOME,), (msgspec.structs.replace(HOME, points=(2, 1)), msgspec.structs.replace(RATE, points=points))
    segments = (
        Segment(name=name, when=(Condition("age", slots),), base=600, intercept=3.0, features=own)
        for name, slots, own in zip(("young", "old"), sides, features, strict=True)
    )
    return msgspec.structs.replace(CARD, splits=(Split("age", Intervals((cut,))),), segments=tuple(segments))


@pytest.mark.parametrize(
    ("fault", "culprit"),
    [({"points": (6, -5)}, "rate"), ({"cut": 29.9}, "age"), ({"cut": 30.1}, "age"), ({"sides": ((1, 2), (0,))}, "age")],
)
def test_a_split_is_blamed_only_for_its_own_fault(fault, culprit):
    pack = fc.deploy.parity_pack(segmented())
    assert fc.deploy.verify(pack, segmented(**fault).score(pack).select("score")).feature == culprit


@pytest.mark.parametrize("export", [fc.to_sql, fc.to_pmml, fc.deploy.parity_pack, fc.deploy.points_table])
def test_a_path_in_place_of_a_card_is_refused(export):
    with pytest.raises(OptionError, match=r"fc\.load opens"):
        export("card.json")
