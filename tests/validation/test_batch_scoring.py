import subprocess
import sys

import polars as pl
import pytest
from msgspec.structs import replace

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.errors import DataError, OptionError
from fastcard.progress import listening
from fastcard.validation.measures.drift import score_stability
from tests.random_cards import feature, plain_card, random_card, random_rows

CARD = plain_card(
    feature("rate", Intervals((10.0,)), [30, -50]),
    feature("home", Groups((("own",), ("rent",))), [7, -7]),
    ranges={"rate": (5.0, 30.0)},
)
ROWS = pl.DataFrame({"rate": [6.0, 12.0, 9.0, None, 20.0], "home": ["own", "boat", "boat", "van", "rent"]})


def book(repeats):
    return ROWS[[0, 1, 2, 3, 4] * repeats].with_row_index("id")


def test_many_files_are_scored_in_order_and_summarised(tmp_path):
    rows = book(60_000)
    for number, part in enumerate(rows.iter_slices(110_000)):
        part.write_parquet(tmp_path / f"part{number}.parquet", row_group_size=50_000)
    heard = []
    with listening(lambda _, count: heard.append(count)):
        summary = fc.score_file(CARD, tmp_path / "part*.parquet", tmp_path / "out.parquet", keep=["id"], reasons=2)
    scored = pl.read_parquet(tmp_path / "out.parquet")
    assert scored.equals(CARD.score(rows, keep=["id"], reasons=2))
    assert summary.rows == sum(heard) == 300_000
    assert summary.fallbacks == [
        ("home", 180_000, [("boat", 120_000), ("van", 60_000)]),
        ("rate", 60_000, [(None, 60_000)]),
    ]
    assert dict(zip(summary.scores.score, summary.scores.rows, strict=True)) == dict(
        scored["score"].value_counts().rows()
    )
    assert summary.psi == pytest.approx(score_stability([560, 600, 640] * 200, scored["score"]).psi)


def test_kept_text_is_written_as_it_came(tmp_path):
    (tmp_path / "in.csv").write_text("id,rate,home\n007,6.50%,own\nNA,12,rent\n")
    fc.score_file(CARD, tmp_path / "in.csv", tmp_path / "out.CSV", keep=["id", "rate"])
    written = pl.read_csv(tmp_path / "out.CSV", infer_schema=False)
    assert written["id", "rate", "score"].rows() == [("007", "6.50%", "637"), ("NA", "12", "543")]


@pytest.mark.parametrize("seed", range(6))
def test_any_card(seed, tmp_path):
    card = random_card(seed, fallback="neutral", awkward=True)
    rows = random_rows(card)
    keep = [name for name in rows.columns if name not in ("score", "pd")]
    fc.score_file(card, rows, tmp_path / "out.parquet", keep=keep, points=True)
    assert pl.read_parquet(tmp_path / "out.parquet").equals(card.score(rows, keep=keep, points=True))


def test_no_rows(tmp_path):
    summary = fc.score_file(CARD, ROWS.clear().lazy(), tmp_path / "out.parquet")
    assert (summary.rows, summary.psi) == (0, None)
    assert pl.read_parquet(tmp_path / "out.parquet").columns == ["score", "pd", "unseen"]


def test_a_column_of_new_identifiers_is_counted_in_full(tmp_path):
    rows = pl.select(rate=6.0, home=pl.int_range(30_000).clip(9).cast(pl.String))
    (fallbacks,) = fc.score_file(CARD, rows, tmp_path / "out.parquet").fallbacks
    assert (fallbacks.rows, fallbacks.commonest[0]) == (30_000, ("9", 10))


@pytest.mark.parametrize(
    ("card", "change", "message"),
    [
        (CARD, pl.col("rate") / 100, "outside its training range"),
        (CARD, pl.col("rate").cast(pl.String).shift(-1, fill_value="high"), r"'high' \(1\)"),
        (replace(CARD, fallback="error"), pl.col("rate"), "'home' has 90,000 rows"),
    ],
)
def test_a_refusal_leaves_the_old_output(card, change, message, tmp_path):
    book(30_000).with_columns(change).write_parquet(tmp_path / "in.parquet", row_group_size=40_000)
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(DataError, match=message):
        fc.score_file(card, tmp_path / "in.parquet", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out.csv"]


def test_an_interrupt_leaves_nothing(tmp_path):
    def interrupt(_, rows):
        if rows:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        fc.score_file(CARD, ROWS, tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_write_that_runs_out_of_room(name, tmp_path):
    pytest.importorskip("resource")
    CARD.save(tmp_path / "card.json")
    book(60_000).write_parquet(tmp_path / "in.parquet")
    (tmp_path / name).write_text("old")
    script = f"""
import resource
import fastcard as fc
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    fc.score_file(fc.load("card.json"), "in.parquet", "{name}", keep=["id"])
except fc.FastcardError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.startswith(f"Cannot write {name}"), done.stderr, done.returncode) == (True, "", 0)
    assert (tmp_path / name).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("lazy", [False, True])
def test_an_input_is_never_the_output(lazy, tmp_path):
    path = tmp_path / "in.parquet"
    ROWS.write_parquet(path)
    with pytest.raises(OptionError, match="also an input"):
        fc.score_file(CARD, pl.scan_parquet(path) if lazy else tmp_path, path)
    assert pl.read_parquet(path).equals(ROWS)


def test_nor_is_one_of_many_scanned_files(tmp_path):
    for name in "abc":
        ROWS.write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(OptionError, match="one of the files scanned"):
        fc.score_file(CARD, pl.scan_parquet(tmp_path / "*.parquet"), tmp_path / "c.parquet")


def test_outputs_that_cannot_be_written(tmp_path):
    with pytest.raises(OptionError, match=r"\.parquet or \.csv"):
        fc.score_file(CARD, ROWS, tmp_path / "out.xlsx")
    with pytest.raises(OptionError, match="CSV cannot hold the type of 'tags'"):
        fc.score_file(CARD, ROWS.with_columns(tags=[1]), tmp_path / "out.csv", keep=["tags"])
