import datetime
import hashlib

import numpy as np
import openpyxl
import polars as pl
import pytest
from random_cards import feature, plain_card, random_card, random_rows
from report_readers import CATEGORIES, NAMES, Page, awkward_book, sheets
from sklearn.metrics import brier_score_loss, roc_auc_score
from small_books import book

import fastcard as fc
from fastcard.binning.rule import Groups
from fastcard.cli import main
from fastcard.errors import DataError, OptionError
from fastcard.reporting import page


def dated(rows, seed, days=300):
    first = np.datetime64(datetime.date(2020, 1, 1))
    return book(
        rows, seed, day=lambda f, r: first + r.integers(0, days, f.height), w=lambda f, r: r.uniform(1, 3, f.height)
    )


TRAIN, TEST, LATER = dated(6000, 0), dated(3000, 1), dated(2000, 2)


@pytest.fixture(scope="module")
def card():
    return fc.fit(TRAIN, "bad", time="day", weight="w")


def test_the_figures_agree_with_scikit_learn(card, tmp_path):
    fc.report(card, TEST, tmp_path / "r.xlsx", train=TRAIN, out_of_time=LATER, gain=1, loss=4)
    found = sheets(tmp_path / "r.xlsx")
    lines = zip((TRAIN, TEST, LATER), found["Results by sample"], found["Calibration by sample"], strict=True)
    for rows, ranking, calibration in lines:
        pd = card.score(rows)["pd"]
        assert (ranking["Rows"], ranking["Bad rows"]) == (rows.height, rows["bad"].sum())
        assert ranking["AUC"] == pytest.approx(roc_auc_score(rows["bad"], pd, sample_weight=rows["w"]), abs=1e-9)
        assert calibration["Brier score"] == pytest.approx(brier_score_loss(rows["bad"], pd, sample_weight=rows["w"]))
    scored = TEST.hstack(card.score(TEST, points=True))
    for line in found["Cut-offs"]:
        approved = scored.filter(pl.col("score") >= line["Cut-off"])
        assert line["Profit per applicant"] == pytest.approx(
            (approved["w"] * (1 - 5 * approved["bad"])).sum() / TEST["w"].sum()
        )
    top = max((line for line in found["Bins"] if line["Feature"] == "x"), key=lambda line: line["Points"])
    best = scored.filter(points_x=top["Points"])
    assert top["Test bad rate"] == pytest.approx(np.average(best["bad"], weights=best["w"]))
    assert sum(line["Rows"] for line in found["By period"] if line["Sample"] == "Test") == TEST.height


def test_the_page_has_every_table_of_the_workbook_and_is_the_same_each_time(card, tmp_path):
    for name in ("a.html", "b.html", "r.xlsx"):
        fc.report(card, TEST, tmp_path / name, out_of_time=LATER)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    shown, found = Page(tmp_path / "a.html"), sheets(tmp_path / "r.xlsx")
    assert set(found) - set(shown.texts) == {"Summary", "Notes"}
    assert f"{found['Results by sample'][2]['AUC']:.3f}" in shown.texts
    card.save(tmp_path / "card.json")
    assert hashlib.sha256((tmp_path / "card.json").read_bytes()).hexdigest() in shown.text


@pytest.mark.parametrize(("days", "first"), [(300, "2020-01"), (1000, "2020-Q1"), (3000, "2020")])
def test_the_period_suits_the_span_of_the_dates(card, tmp_path, days, first):
    fc.report(card, dated(2000, 3, days), tmp_path / "r.xlsx")
    assert sheets(tmp_path / "r.xlsx")["By period"][0]["Period"] == first


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (TEST.drop("bad", "w", "day"), "there are no outcomes"),
        (TEST.with_columns(bad=None), "there are no outcomes"),
        (TEST.filter(bad=0), "there are no bads"),
        (TEST.filter(bad=1).head(1), "there are no goods"),
        (TEST.clear(), "there are no rows"),
    ],
)
def test_what_a_sample_cannot_show_is_not_defined(card, tmp_path, rows, reason):
    fc.report(card, rows, tmp_path / "r.xlsx", gain=1, loss=4)
    line = sheets(tmp_path / "r.xlsx")["Results by sample"][1]
    assert (line["AUC"], line["KS"], line["Note"]) == ("not defined", "not defined", reason)
    fc.report(card, rows, tmp_path / "r.html", gain=1, loss=4)
    shown = Page(tmp_path / "r.html")
    assert shown.texts[shown.texts.index("Test AUC") + 1 :][:2] == ["not defined", reason]
    assert not {"nan", "nan%", "NaN", "None", "inf"} & set(shown.texts)


@pytest.mark.parametrize("seed", range(8))
def test_any_card_shows_all_its_points(tmp_path, seed):
    card = random_card(seed, segmented=seed % 2 == 1)
    rows = random_rows(card, seed)
    rows = rows.with_columns(bad=np.arange(rows.height) % 3 == 0)
    fc.report(card, rows, tmp_path / "r.xlsx")
    shown = [(line.get("Segment"), line["Feature"], line["Points"]) for line in sheets(tmp_path / "r.xlsx")["Bins"]]
    wanted = [(line.get("segment"), line["feature"], line["points"]) for line in card.table().to_dicts()]
    assert sorted(shown) == sorted(wanted)
    if seed < 2:
        fc.report(card, rows, tmp_path / "r.html")
        assert all(name in Page(tmp_path / "r.html").text for name in card.features)


def test_a_per_bin_card_says_so_and_needs_no_data(tmp_path):
    fc.report(fc.fit(book(), "bad", model=fc.Logistic(per_bin=True)), None, tmp_path / "r.html")
    assert "a weight of its own" in Page(tmp_path / "r.html").text


def test_segments_have_their_own_results(tmp_path):
    train, test = (book(8000, seed, shop=lambda f, r: r.choice(["a", "b"], f.height)) for seed in range(2))
    card = fc.fit_segments(train, "bad", by="shop", folds=None)
    fc.report(card, test, tmp_path / "r.xlsx")
    scored, lines = test.hstack(card.score(test)), sheets(tmp_path / "r.xlsx")["Results by segment"]
    assert len(lines) == 2
    for line in lines:
        own = scored.filter(segment=line["Segment"])
        assert line["AUC"] == pytest.approx(roc_auc_score(own["bad"], own["pd"]), abs=1e-9)


def test_users_text_stays_text_in_the_workbook(tmp_path):
    groups = fc.Manual(groups=[[name] for name in CATEGORIES])
    card = fc.fit(awkward_book(), "bad", selection=None, overrides={"kind": groups})
    fc.report(card, awkward_book(seed=1), tmp_path / "r.xlsx", title="=2+2")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx") for line in sheet for cell in line]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {*NAMES, "=1+1", "=2+2", "信用卡", "<r>x</r>", "<b>", "nan"} <= {cell.value for cell in cells}


def test_a_bin_too_long_for_a_cell_loses_no_category(tmp_path):
    many = tuple(f"employer {number}" for number in range(5000))
    card = plain_card(feature("employer", Groups((many, ("other",))), [5, -5]))
    fc.report(card, None, tmp_path / "r.xlsx")
    _, label, _, *rest = next(openpyxl.load_workbook(tmp_path / "r.xlsx")["Points"].iter_rows(3, values_only=True))
    assert label + "".join(rest) == ", ".join(many)


def test_a_failed_report_leaves_the_old_one(card, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (out := tmp_path / "r.html").write_text("old")
    with pytest.raises(DataError, match="no column 'x'"):
        fc.report(card, TEST.drop("x"), out)
    monkeypatch.setattr(page, "render_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fc.report(card, TEST, out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.html", "old")]


@pytest.mark.parametrize("role", ["data", "train", "out_of_time"])
def test_an_input_is_never_replaced(card, tmp_path, role):
    TEST.write_excel(path := tmp_path / "loans.xlsx")
    before = path.read_bytes()
    with pytest.raises(OptionError, match="also an input"):
        fc.report(card, **{"data": None, role: path}, path=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r.pdf", {}, "must end in"),
        ("r.html", {"gain": 1}, "both `gain`"),
        ("r.html", {"period": "decade"}, "period must be"),
        ("r.html", {"period": "month", "time": False}, "needs a column of dates"),
        ("r.html", {"out_of_tim": TEST}, "Did you mean 'out_of_time'"),
    ],
)
def test_wrong_options_are_refused(card, tmp_path, name, options, message):
    with pytest.raises(OptionError, match=message):
        fc.report(card, TEST, tmp_path / name, **options)


def test_the_command_reads_files(card, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card.save("card.json")
    TEST.write_csv("test.csv")
    LATER.write_parquet("later.parquet")
    assert main(["report", "card.json", "test.csv", "--out-of-time", "later.parquet", "--out", "files.xlsx"]) == 0
    assert "p-values are optimistic" in capsys.readouterr().out
    fc.report(card, TEST.to_pandas(), "frames.xlsx", out_of_time=LATER.lazy())
    assert sheets("files.xlsx") == sheets("frames.xlsx")
    assert main(["report", "card.json", "--out", "alone.xlsx"]) == 0
    assert [line["Sample"] for line in sheets("alone.xlsx")["Samples"]] == ["Development"]


def test_the_demo_writes_a_report(tmp_path):
    assert main(["demo", "--rows", "5000", "--out", str(tmp_path)]) == 0
    assert {"Test", "Out of time", "ROC curve"} <= set(Page(tmp_path / "demo_report.html").texts)
