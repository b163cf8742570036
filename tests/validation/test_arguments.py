import numpy as np
import pytest
from judged_books import STATUSES, fitted, loans

import fastcard as fc
from fastcard.errors import OptionError

BAD, RISK = np.array([0, 1, 0, 1]), np.arange(4.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda card, rows: fc.metrics.roc_curve(BAD, RISK), "counts must be a score table"),
        (lambda card, rows: fc.metrics.gains(fc.evaluate(card)), r"\.counts, not Evaluation"),
        (lambda card, rows: fc.evaluate(card, rows, target=rows["status"]), "target must be a column's name"),
        (lambda card, rows: fc.decide.cutoffs(card, rows, weight=rows["w"]), "weight must be a column's name or False"),
        (lambda card, rows: fc.decide.by_group(card, rows, ["sex", "home"], cutoff=550), "group must be"),
        (lambda card, rows: fc.decide.recalibrate(card, "5%"), "bad_rate must be a number, not '5%'"),
        (lambda card, rows: fc.decide.grades(card, {"A": (0, 0.1), "B": (0.1, 1)}), "must be a number"),
        (lambda card, rows: fc.monitor(card, rows, period="M"), "period must be 'day' or 'week'"),
        (lambda card, rows: fc.Spec.from_card("card.json"), "fc.load"),
        (lambda card, rows: fc.Manual(cuts=[1], specials=[96, 98]), "pairs of a code and its bin"),
        (lambda card, rows: fc.fit_bins(rows, features=["rate"], **STATUSES).split("rate", True), "finite numbers"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(OptionError, match=message):
        call(fitted(), loans(500))


def test_numpy_scalars_pass():
    counts = fc.metrics.ScoreCounts.of(BAD, risk=RISK)
    assert fc.metrics.confusion(counts, np.int32(2)) == fc.metrics.confusion(counts, np.float32(2))
