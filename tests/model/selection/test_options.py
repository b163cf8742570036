import msgspec
import pytest

from fastcard import Forest, Lasso, Selection, Stepwise
from fastcard.errors import OptionError


@pytest.mark.parametrize("method", [None, Stepwise("backward", "bic"), Lasso(folds=3), Forest(trees=5)])
def test_options_survive_json(method):
    selection = Selection(method=method, max_vif=10, min_iv=0.02)
    assert msgspec.json.decode(msgspec.json.encode(selection), type=Selection) == selection


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Selection, {"max_correlation": 70}),
        (Selection, {"min_iv": float("nan")}),
        (Selection, {"max_vif": 0.5}),
        (Selection, {"max_features": 0}),
        (Selection, {"max_features": 2.5}),
        (Selection, {"noise": "no"}),
        (Selection, {"method": "stepwise"}),
        (Stepwise, {"direction": "up"}),
        (Stepwise, {"p_enter": 0.2}),
        (Lasso, {"folds": 1}),
        (Forest, {"min_importance": -1}),
    ],
)
def test_a_bad_option_is_named(kind, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        kind(**options)
