import msgspec
import numpy as np
import pytest

import fastcard as fc
from fastcard.errors import OptionError


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (fc.Selection, {"max_features": 4, "min_iv": 0.25}),
        (fc.Stepwise, {"p_enter": 0.0625}),
        (fc.Lasso, {"folds": 3}),
        (fc.Logistic, {"ridge": 2, "max_iterations": 9, "bounds": {"a": (0, 1)}}),
        (fc.Scaling, {"pdo": 40, "decimals": 1}),
        (fc.Optimal, {"max_bins": 4, "min_share": 0.25}),
        (fc.Inference, {"odds_factor": 3, "bands": 4}),
    ],
)
def test_numbers_from_a_numpy_grid_save_as_plain_ones(kind, options):
    from_grid = {name: value if isinstance(value, dict) else np.array([value])[0] for name, value in options.items()}
    assert msgspec.json.encode(kind(**from_grid)) == msgspec.json.encode(kind(**options))


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (fc.Scaling, {"pdo": "20"}, "pdo must be a number from 0.001 to 10,000, not '20'."),
        (fc.Scaling, {"decimals": 1.0}, "decimals must be a whole number from 0 to 3, not 1.0."),
        (fc.Logistic, {"ridge": True}, "ridge must be a number, 0 or more, not True."),
        (fc.Optimal, {"max_p_value": 0}, "max_p_value must be a number above 0 and at most 1, not 0."),
        (fc.Lasso, {"rule": "one-se"}, "rule must be one of 'best', 'one_se', not 'one-se'. Did you mean 'one_se'?"),
    ],
)
def test_a_refusal_gives_the_option_and_what_it_takes(kind, options, message):
    with pytest.raises(OptionError) as caught:
        kind(**options)
    assert str(caught.value) == message
