import pickle
from decimal import Decimal

import msgspec
import polars as pl
import pytest

from fastcard.data.outcome import REST, Outcome, resolve_outcome, value_counts
from fastcard.data.table import open_table
from fastcard.errors import DataError, OptionError

STATUSES = ["Charged Off", "Fully Paid", "Fully Paid", "Current", "Late (31-120 days)", None]


def counts_of(values, dtype=None):
    return value_counts(open_table(pl.Series("y", values, dtype=dtype).to_frame()), "y")


def resolved(values, dtype=None, **options):
    return resolve_outcome("y", counts_of(values, dtype), **options)


def labels(outcome, values, dtype=None):
    """Labels for checked data. The summary must tell the same story as the expression."""
    frame = pl.Series("y", values, dtype=dtype).to_frame()
    summary = outcome.check(counts_of(values, dtype))
    result = frame.select(pickle.loads(pickle.dumps(outcome.label("y", frame["y"].dtype))))["y"]
    assert result.dtype == pl.UInt8
    assert sum(rows for *_, rows in summary) == len(values)
    for role, label in (("bad", 1), ("good", 0)):
        assert sum(rows for _, given, rows in summary if given == role) == result.to_list().count(label)
    return result.to_list()


FLAGS = [
    ([True, False, None], pl.Boolean),
    ([1, 0, None], pl.Int8),
    ([1, 0, None], pl.UInt64),
    ([1.0, -0.0, float("nan")], pl.Float32),
    ([Decimal("1.00"), Decimal("0.00"), None], pl.Decimal(5, 2)),
    ([" 1", "0 ", "NA"], pl.String),
    (["1.0", "0.000e+00", "NaN"], pl.String),
    (["1", "0", "?"], pl.String),
    (["1,0", "0,0", " "], pl.String),
    (["TRUE", "False", "#N/A"], pl.Categorical),
]


@pytest.mark.parametrize("trained", FLAGS)
@pytest.mark.parametrize("options", [{}, {"bad": 1}, {"bad": True, "good": REST}])
def test_flags_just_work_in_any_type(trained, options):
    outcome = resolved(*trained, **options)
    for later in FLAGS:
        assert labels(outcome, *later) == [1, 0, None]


@pytest.mark.parametrize("options", [{"bad": 0}, {"good": 1}, {"bad": "0", "good": [1.0]}])
def test_one_may_mean_good(options):
    assert labels(resolved([0, 1], **options), [0, 1]) == [1, 0]


def test_other_codes_need_bad():
    with pytest.raises(DataError, match=r"'1' \(2 rows\), '2' \(1 row\).*bad="):
        resolved([1, 2, 1])
    assert labels(resolved([1, 2, 1], bad=2), [2.0, 1.0, 3.0]) == [1, 0, None]
    assert labels(resolved([0, 30, 300, -1], bad=[30, 300], good=0), [30, 0, -1, 44], pl.Int8) == [1, 0, None, None]


def test_several_unnamed_statuses_are_never_taken_for_good():
    with pytest.raises(DataError, match=r"'Fully Paid' \(2 rows\), 'Current' \(1 row\).*good="):
        resolved(STATUSES, bad="Charged Off")
    outcome = resolved(STATUSES, bad="Charged Off", good=["Fully Paid"])
    assert outcome.summary(counts_of(STATUSES)) == [
        ("Charged Off", "bad", 1),
        ("Fully Paid", "good", 2),
        ("Current", "indeterminate", 1),
        ("Late (31-120 days)", "indeterminate", 1),
        (None, "no outcome", 1),
    ]
    assert labels(outcome, [*STATUSES, "Default"]) == [1, 0, 0, None, None, None, None]
    assert msgspec.json.decode(msgspec.json.encode(outcome), type=Outcome) == outcome


def test_the_rest_may_be_good():
    outcome = resolved(STATUSES, bad="Charged Off", good=REST)
    assert labels(outcome, [*STATUSES, "Issued", "n/a", ""]) == [1, 0, 0, 0, 0, None, 0, None, None]
    assert labels(resolved(["x", "rest", "z"], bad="x", good="rest"), ["x", "rest", "z"]) == [1, 0, None]


def test_case_and_spaces_do_not_change_a_role():
    outcome = resolved(["Bad", "BAD ", "Good", "good"], bad="Bad")
    assert labels(outcome, [" bad", "GOOD", "Bad"]) == [1, 0, 1]
    assert labels(resolved(["Bad", "BAD", "ok"], bad="Bad", good=REST), ["BAD", "bAd", "ok"]) == [1, 1, 0]


def test_codes_that_differ_by_case_alone_stay_apart_when_both_are_named():
    outcome = resolved(["Aa", "aa"], bad="Aa", good="aa")
    assert labels(outcome, ["aa", "Aa"]) == [0, 1]
    with pytest.raises(DataError, match="'AA'"):
        labels(outcome, ["aa", "Aa", "AA"])


def test_a_named_status_wins_over_a_null_spelling():
    values = ["NA", "90+", "NULL"]
    assert labels(resolved(values, bad="90+", good="NA"), values) == [0, 1, None]


@pytest.mark.parametrize(
    ("trained", "options", "later"),
    [
        ([0, 1], {}, [1, 2]),
        ([1, 2], {"bad": 2}, [0, 1]),
        ([0, 1], {"good": REST}, ["Y", "N"]),
        (STATUSES, {"bad": "Charged Off", "good": REST}, [0, 1]),
        (STATUSES, {"bad": "Charged Off", "good": REST}, ["Written off", "Fully Paid"]),
        (STATUSES, {"bad": "Charged Off", "good": REST}, ["Charged Off", "charged_off", "Fully Paid"]),
        (STATUSES, {"bad": "Charged Off", "good": "Fully Paid"}, ["B", "G"]),
    ],
)
def test_a_recoded_target_is_refused(trained, options, later):
    with pytest.raises(DataError, match="coded differently"):
        resolved(trained, **options).check(counts_of(later))


@pytest.mark.parametrize(
    ("values", "options", "error", "message"),
    [
        ([0, 0, None], {}, DataError, "one class"),
        (["a", "b"], {"bad": ["a", "b"]}, DataError, "one class"),
        ([None, "NA"], {}, DataError, "no outcomes"),
        (STATUSES, {"bad": "Charged off"}, DataError, "'Charged off'.*Did you mean 'Charged Off'"),
        (STATUSES, {"bad": "Current", "good": ["Current"]}, OptionError, "both bad and good"),
        (STATUSES, {"bad": [None]}, OptionError, "missing value"),
        (range(50_000), {}, DataError, "more than 1,000 distinct"),
        ([0] * 30_000 + list(range(2_000)), {}, DataError, "more than 1,000 distinct"),
        ([[1], [0]], {}, DataError, "must hold statuses"),
    ],
)
def test_errors(values, options, error, message):
    with pytest.raises(error, match=message):
        resolved(values, **options)


def test_a_status_first_met_in_the_last_row_is_counted():
    assert counts_of([0, 1] * 15_000 + [2]) == {"0": 15_000, "1": 15_000, "2": 1}


def test_a_raw_file(real_data):
    counts = value_counts(open_table(real_data / "gmsc/cs-training.csv"), "seriousdlqin2yrs")
    assert counts == {"0": 139_974, "1": 10_026}
