import math

import msgspec
import pytest

import fastcard as fc
from fastcard.errors import OptionError


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "sgd"},
        {"positive": "no"},
        {"ridge": -1},
        {"ridge": math.nan},
        {"ridge": None},
        {"shrinkage": 0},
        {"tolerance": 0},
        {"max_iterations": 0},
        {"bounds": [0, 1]},
        {"bounds": {"a": 1}},
        {"bounds": {"a": (2, 1)}},
        {"bounds": {"a": (math.nan, 1)}},
        {"at_least": ("ab", "cd")},
        {"at_least": [("a", "a")]},
        {"at_least": [("a", "b", "c")]},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        fc.Logistic(**options)


def test_options_survive_json():
    model = fc.Logistic(ridge=2, bounds={"a": [-math.inf, 1], "b": (0.5, math.inf)}, at_least=[["c", "a"]])
    assert model.bounds == {"a": (None, 1.0), "b": (0.5, None)}
    assert model.features == ["a", "b", "c"]
    assert msgspec.json.decode(msgspec.json.encode(model), type=fc.Logistic) == model
