"""These need no Spark: a frame is known by the module of its class."""

import pytest

import fastcard as fc
from fastcard.data.synthetic import loan_book
from fastcard.errors import DataError


def test_the_refusal_names_the_function_that_was_called(tmp_path):
    frame, book = type("DataFrame", (), {"__module__": "pyspark.sql"})(), loan_book(2000).select("bad", "grade")
    calls = {
        "read": lambda: fc.read(frame),
        "Bins.transform": lambda: fc.fit_bins(book, "bad").transform(frame),
        "score_file": lambda: fc.score_file(fc.fit(book, "bad"), frame, tmp_path / "scored.parquet"),
        "stratified_split": lambda: fc.prepare.stratified_split(frame, target="bad"),
    }
    for name, call in calls.items():
        with pytest.raises(DataError, match=rf"^{name}\(\) cannot run on a Spark DataFrame"):
            call()
