from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from fastcard.data.values.canonical import canonical, canonical_series

FLOATS = [1.0, 0.1, -0.0, 0.0, 1e-7, 1e16, float("-inf"), float("nan"), None]
FLOAT_TEXTS = ["1", "0.1", "0", "0", "0.0000001", "10000000000000000", "-inf", None, None]


@pytest.mark.parametrize(
    ("values", "dtype", "texts"),
    [
        (FLOATS, pl.Float64, FLOAT_TEXTS),
        (FLOATS, pl.Float32, FLOAT_TEXTS),
        ([None, None], pl.Float64, [None, None]),
        ([], pl.Float64, []),
        ([2**63 + 1, 0, None], pl.UInt64, ["9223372036854775809", "0", None]),
        ([Decimal("100.00"), Decimal("1.50"), Decimal("0.00")], pl.Decimal(9, 2), ["100", "1.5", "0"]),
        ([True, False, None], pl.Boolean, ["true", "false", None]),
        ([" a ", "1.0", "nan", ""], pl.String, [" a ", "1.0", "nan", ""]),
        (["b", None], pl.Categorical, ["b", None]),
        (["b", None], pl.Enum(["a", "b"]), ["b", None]),
        ([date(2015, 12, 1), None], pl.Date, ["2015-12-01", None]),
    ],
)
def test_a_value_and_a_series_give_the_same_text(values, dtype, texts):
    result = canonical_series(pl.Series("x", values, dtype=dtype))
    assert (result.name, result.dtype, result.to_list()) == ("x", pl.String, texts)
    assert [canonical(value) for value in values] == texts


def test_numpy_scalars():
    texts = [canonical(value) for value in (np.float32(0.1), np.int8(3), np.True_, np.str_("a"))]
    assert texts == ["0.1", "3", "true", "a"]
    assert {type(text) for text in texts} == {str}
