"""Reading a report back, and a book whose names are as awkward as they come."""

from html.parser import HTMLParser

import numpy as np
import openpyxl
from small_books import book

CATEGORIES = ["missing", "nan", "a,b", "%,%", "O'Neil", '"x"', "<b>", "=1+1", "信用卡", "{{ 7 * 7 }}", "<r>x</r>"]
NAMES = ["score", "pd", "^a.*$", "*", "a b", "select", "Select", "a.b[0]", "<img src=x>", "=SUM(A1)", "年龄"]


def awkward_book(rows=6000, seed=0):
    """Every column but `bad` is a feature."""

    def hint(frame, random):
        return random.normal(size=frame.height) + 0.4 * frame["bad"].to_numpy()

    def kind(frame, _):
        return np.array(CATEGORIES)[np.clip(frame["x"].to_numpy() * 3 + 5, 0, len(CATEGORIES) - 1).astype(int)]

    return book(rows, seed, kind=kind, **dict.fromkeys(NAMES, hint)).drop("x")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        if self.lasttag != "style" and data.strip():
            self.texts.append(data.strip())


def sheets(path):
    """Each sheet as a list of dicts by heading."""
    found = {}
    for sheet in openpyxl.load_workbook(path):
        headings, *lines = sheet.iter_rows(values_only=True)
        found[sheet.title] = [dict(zip(headings, line, strict=True)) for line in lines]
    return found
