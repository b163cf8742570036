import csv
import html
import re

import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt

import fastcard as fc
from fastcard.binning.rule import Groups
from fastcard.errors import OptionError
from fastcard.text import printable
from tests.export.cards import HOSTILE, categories
from tests.random_cards import feature, plain_card, random_card

CARD = plain_card(feature("=SUM(A1)", Groups(tuple((text,) for text in HOSTILE)), range(-5, len(HOSTILE) - 5)))
TABLE = fc.deploy.points_table(CARD)


@pytest.mark.parametrize("seed", range(10))
def test_the_table_holds_the_whole_card(seed):
    card = random_card(seed)
    table = fc.deploy.points_table(card)
    shared = ["feature", "bin", "points", "rows"]
    assert table.filter(kind="bin")[shared].equals(card.table()[shared])
    assert table.filter(kind="base")["points"].to_list() == [segment.base for segment in card.segments]
    assert table.filter(kind="condition").height == sum(len(segment.when) for segment in card.segments)
    fallbacks = [
        {"neutral": 0, "worst": min(f.points), "error": None}[card.fallback] for s in card.segments for f in s.features
    ]
    assert table.filter(kind="fallback")["points"].to_list() == fallbacks
    offset, factor, shift = re.search(
        r"score - (\S+)\) / ([\d.]+)(.*)\)\)", table.filter(kind="base")["note"][0]
    ).groups()
    assert (float(offset), float(factor)) == (card.scaling.offset, card.scaling.factor)
    assert float(shift.replace(" ", "") or 0) == card.log_odds_shift


def test_text_stays_text_in_excel(tmp_path):
    fc.deploy.write_points(CARD, tmp_path / "card.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "card.xlsx").active.rows
    assert not [cell for row in rows for cell in row if cell.data_type == "f" or cell.hyperlink]
    written = [(row[1].value, row[2].value and row[2].value.replace("_x000D_", "\r"), row[3].value) for row in rows]
    assert written == TABLE["feature", "bin", "points"].rows()


def test_text_stays_text_in_csv(tmp_path):
    fc.deploy.write_points(CARD, tmp_path / "card.csv")
    with (tmp_path / "card.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [row for row in rows for name in ("feature", "bin", "reason") if row[name].startswith(tuple("=+-@"))]
    assert [(row["bin"].removeprefix("'") or None, int(row["points"])) for row in rows] == TABLE["bin", "points"].rows()


def test_text_stays_text_in_markdown(tmp_path):
    fc.deploy.write_points(CARD, tmp_path / "card.md")
    page = MarkdownIt().enable(["table", "strikethrough"]).render((tmp_path / "card.md").read_text("utf-8"))
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td"}
    cells = [html.unescape(cell) for cell in re.findall("<td.*?>(.*)</td>", page)]
    assert cells[2 :: TABLE.width] == TABLE.select(pl.col("bin").fill_null(""))["bin"].map_elements(printable).to_list()


def test_a_bin_too_long_for_a_cell_goes_on_beside_the_table(tmp_path):
    fc.deploy.write_points(categories(["x" * 40_000]), tmp_path / "card.xlsx")
    row = [cell.value for cell in openpyxl.load_workbook(tmp_path / "card.xlsx").active[3]]
    assert row[2] + row[-1] == "x" * 40_000


def test_a_refusal_leaves_the_old_file(tmp_path):
    (tmp_path / "card.pdf").write_text("old")
    with pytest.raises(OptionError, match="must end in"):
        fc.deploy.write_points(CARD, tmp_path / "card.pdf")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
