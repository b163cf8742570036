"""Held-out AUC of default cards on five public sets, and how much pure noise reaches a card. `--scale` is ignored."""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import fastcard as fc
from benchmarks.harness import Settings, judged, table
from benchmarks.peers import with_fastcard
from benchmarks.peers.jobs import OURS, auc, fold_results

LARGER_SETS = ["gmsc", "taiwan", "hmeq", "lendingclub"]
SETS = [*LARGER_SETS, "german"]
FOLDS = 5
PER_BIN = "fastcard, a weight per bin"
SEEDS = 30


def write_folds(source: Path, folder: Path) -> list[tuple[Path, Path]]:
    splits = []
    for name in SETS:
        frame = pl.read_parquet(source / f"{name}.parquet")
        for fold in range(FOLDS):
            train, held_out = folder / f"{name}-{fold}-train.parquet", folder / f"{name}-{fold}-held-out.parquet"
            frame.filter(pl.col("fold") != fold).drop("fold").write_parquet(train)
            frame.filter(pl.col("fold") == fold).drop("fold").write_parquet(held_out)
            splits.append((train, held_out))
    return splits


def per_bin_result(train: Path, held_out: Path) -> tuple[float, int]:
    model = with_fastcard.fit(pl.read_parquet(train), model=fc.Logistic(per_bin=True))
    return auc(model, pl.read_parquet(held_out)), len(model.features)


def real_sets(source: Path, peers: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        splits = write_folds(source, Path(folder))
        results = {OURS: fold_results(OURS, splits), PER_BIN: [per_bin_result(*split) for split in splits]}
        results |= {peer: fold_results(peer, splits) for peer in peers}
    means = {tool: np.reshape(folds, (len(SETS), FOLDS, 2)).mean(axis=1) for tool, folds in results.items()}
    larger = {tool: sets[: len(LARGER_SETS), 0].mean() for tool, sets in means.items()}
    table(
        f"Mean held-out AUC over {FOLDS} folds (and mean number of features)",
        (
            {
                "Tool": tool,
                **{name: f"{area:.4f} ({count:.1f})" for name, (area, count) in zip(SETS, sets, strict=True)},
                "Mean of the four larger": f"{larger[tool]:.4f}",
            }
            for tool, sets in means.items()
        ),
    )
    shown = "{:.4f}".format
    checks = {
        "default cards, mean of the four larger sets": judged(larger[OURS], at_least=0.812, shown=shown),
        "default cards, german": judged(means[OURS][SETS.index("german"), 0], at_least=0.78, shown=shown),
        "per-bin cards, mean of the four larger sets": judged(larger[PER_BIN], at_least=0.816, shown=shown),
    }
    for tool, label in {OURS: "default", PER_BIN: "per-bin"}.items():
        features = means[tool][: len(LARGER_SETS), 1].mean()
        checks[f"{label} cards, mean features on those four"] = judged(features, at_most=15, shown="{:.1f}".format)
    table("Targets", ({"Measure": name, **cells} for name, cells in checks.items()))


def kept_beside_noise(seed: int) -> tuple[int, int]:
    """How many of 5 real columns, and of 20 that are noise, reach a default card on 2,000 rows."""
    random = np.random.default_rng(seed)
    real, noise = random.standard_normal((2_000, 5)), random.standard_normal((2_000, 20))
    bad = random.random(2_000) < 1 / (1 + np.exp(1.7 - real @ [0.8, -0.6, 0.5, -0.4, 0.3]))
    names = [*(f"real_{place}" for place in range(5)), *(f"noise_{place}" for place in range(20))]
    frame = pl.DataFrame(np.hstack([real, noise]), schema=names, orient="row").with_columns(bad=bad)
    features = fc.fit(frame, target="bad").features
    kept = sum(name.startswith("real") for name in features)
    return kept, len(features) - kept


def run(settings: Settings) -> None:
    if folder := os.environ.get("FASTCARD_DATA"):
        real_sets(Path(folder, "quality"), settings.peers)
    else:
        print("The public sets are skipped: FASTCARD_DATA is not set.\n")
    real, noise = np.mean([kept_beside_noise(seed) for seed in range(SEEDS)], axis=0)
    table(
        f"Columns on a default card, 2,000 rows, mean over {SEEDS} seeds",
        [
            {"Columns": "of 5 real", "Measured": f"{real:.2f}"},
            {"Columns": "of 20 noise", **judged(noise, at_most=3, shown="{:.2f}".format)},
        ],
    )
