import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2, chi2_contingency

import fastcard as fc

ROWS = 2000


def labels(numbers):
    return "c" + pl.Series(numbers).cast(pl.String)


def p_value(choice):
    counts = choice.binned.counts
    table = np.array([counts.goods, counts.bads])[:, counts.rows > 0]
    return chi2.sf(chi2_contingency(table, False, "log-likelihood").statistic, max(choice.spent, 1))


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=ROWS),
        lambda random: np.where(random.random(ROWS) < 0.2, np.nan, random.normal(size=ROWS)),
        lambda random: random.integers(0, 10, ROWS),
        lambda random: labels(random.integers(0, 10, ROWS)),
        lambda random: labels(random.integers(0, 300, ROWS)),
        lambda random: labels((1000 ** random.random(ROWS)).astype(int)),
    ],
    ids=["continuous", "with nulls", "ten values", "ten categories", "300 categories", "a long tail of categories"],
)
def test_about_one_random_column_in_ten_has_p_below_a_tenth(draw):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{place}": draw(random) for place in range(200)} | {"bad": random.random(ROWS) < 0.2})
    p_values = np.array([p_value(choice) for choice in fc.fit_bins(frame, "bad").choices.values()])
    assert 0.03 <= (p_values < 0.1).sum() / 200 <= 0.17


@pytest.mark.parametrize("levels", [None, 5, 200])
def test_few_of_twenty_noise_columns_reach_the_card_and_the_real_ones_do(levels):
    kept = []
    for seed in range(15):
        random = np.random.default_rng(seed)
        real = random.normal(size=(5, ROWS))
        bad = random.random(ROWS) < 1 / (1 + np.exp(1.5 - np.linspace(0.4, 0.8, 5) @ real))
        noise = [labels(random.integers(0, levels, ROWS)) if levels else random.normal(size=ROWS) for _ in range(20)]
        columns = {f"real{n}": c for n, c in enumerate(real)} | {f"noise{n}": c for n, c in enumerate(noise)}
        features = fc.fit(pl.DataFrame(columns | {"bad": bad}), "bad").features
        assert sum(name.startswith("real") for name in features) == 5
        kept.append(len(features) - 5)
    assert np.mean(kept) <= (0.2 if levels == 200 else 2.5)
