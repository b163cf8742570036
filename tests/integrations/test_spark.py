"""A real Spark in local mode. The reference is always the same call on the same rows in memory."""

import gc
import logging
import shutil
import sys
from importlib.util import find_spec

import msgspec
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.data.book import SMALL_ROWS
from fastcard.data.source import open_source
from fastcard.data.synthetic import loan_book
from fastcard.errors import DataError, FitError
from fastcard.export.parity import ROW, parity_pack
from fastcard.export.verdict import verify
from tests.engines import Spark, assert_same
from tests.export.cards import SPELLED, TYPED_CATEGORIES, categories, numbers
from tests.random_cards import random_card

# PySpark leaves its sockets to the garbage collector, and lags behind pandas.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:::pyspark")

ROWS = 90_000
OPTIONS = {"target": "loan_status", "bad": ["Charged Off"], "good": ["Fully Paid"], "weight": "w", "time": "issue_d"}


@pytest.fixture(scope="module")
def kernel_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


@pytest.fixture(scope="module")
def spark(unavailable, kernel_cache, tmp_path_factory):
    if not find_spec("pyspark") or not shutil.which("java"):
        unavailable("needs the spark extra and Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.session.timeZone": "+09:00",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.executorEnv.NUMBA_CACHE_DIR": str(kernel_cache),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()
    gc.collect()


@pytest.fixture(scope="module")
def shipped(spark, tmp_path_factory):
    """Rows as a Spark frame in their order, with a new partition at each of `cuts`."""

    def ship(rows, *cuts):
        folder, frame = tmp_path_factory.mktemp("rows"), None
        for place, (start, end) in enumerate(zip((0, *cuts), (*cuts, rows.height), strict=True)):
            rows[start:end].write_parquet(folder / f"{place}.parquet")
            part = spark.read.parquet(str(folder / f"{place}.parquet"))
            frame = part if frame is None else frame.union(part)
        return frame

    return ship


@pytest.fixture(scope="module")
def book():
    rows, draw = loan_book(ROWS, statuses=True), np.random.default_rng(0)
    bad = (rows["loan_status"] == "Charged Off").to_numpy()
    return rows.select(
        "id",
        "loan_status",
        "issue_d",
        "earliest_cr_line",
        "purpose",
        "annual_inc",
        pl.col("dti").alias("d.t`i {0}"),
        rate=pl.col("int_rate").round(2).cast(pl.String) + "%",
        dealer="d" + pl.Series((600 * draw.random(ROWS) ** (1 + 0.5 * bad)).astype(int)).cast(pl.String),
        w=draw.choice([0, 0.3, 1, 7.1], ROWS, p=[0.01, 0.33, 0.33, 0.33]),
    )


@pytest.fixture(scope="module")
def frame(shipped, book):
    return shipped(book, 0, 700, 41_000, 41_000)


@pytest.fixture(scope="module")
def card(book):
    return fc.fit(book, **OPTIONS)


def held(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def passes(caplog):
    """Each pass: what it read, its results and their bytes."""
    return [record.args for record in caplog.records if record.name == "fastcard.spark"]


def test_a_fit_from_a_cold_kernel_cache_equals_the_local_one(spark, frame, card, kernel_cache, caplog):
    assert not list(kernel_cache.rglob("*.nbi"))
    with caplog.at_level(logging.DEBUG, "fastcard.spark"):
        found = fc.fit(frame, **OPTIONS)
    assert list(kernel_cache.rglob("*.nbi"))
    assert card.table().filter(feature="dealer")["rows"].sum() > SMALL_ROWS
    assert {"dealer", "rate", "earliest_cr_line"} <= set(card.features)
    assert_frame_equal(found.table(), card.table(), rel_tol=1e-9)
    assert_frame_equal(found.coefficients(), card.coefficients(), rel_tol=1e-6)
    assert found.table()["points"].equals(card.table()["points"])
    assert (found.left_out, found.readings, found.ranges) == (card.left_out, card.readings, card.ranges)
    assert found.development.set_aside == card.development.set_aside
    assert held(spark) == 0
    on_codes = [(results, size) for what, results, size in passes(caplog) if what == "the codes"]
    assert on_codes
    assert all(results == 3 and size < 30_000 for results, size in on_codes)


def test_evaluation_and_monitoring_equal_the_local_ones(frame, book, card):
    for measure in (fc.evaluate, fc.monitor):
        found, expected = (msgspec.structs.asdict(measure(card, data)) for data in (frame, book))
        tables = [name for name, value in expected.items() if isinstance(value, pl.DataFrame)]
        assert tables
        for name in tables:
            assert_frame_equal(found[name], expected[name], rel_tol=1e-9)
        figures = {name: value for name, value in expected.items() if isinstance(value, int | float)}
        assert {name: found[name] for name in figures} == pytest.approx(figures, rel=1e-9)


def test_a_sorted_frame_is_sampled_as_in_memory_and_then_freed(spark, frame, book):
    options = {**OPTIONS, "weight": None, "features": ["annual_inc"]}
    found = fc.fit_bins(frame.orderBy("annual_inc", "id"), **options)
    assert_frame_equal(found.table(), fc.fit_bins(book.sort("annual_inc", "id"), **options).table())
    assert held(spark) == 0


def test_the_codes_are_freed_when_a_fit_fails(spark, frame, monkeypatch):
    def fail(*args, **options):
        raise FitError(f"{held(spark)} held")

    monkeypatch.setattr("fastcard.fitting.stages.select", fail)
    with pytest.raises(FitError, match="1 held") as kept_alive:
        fc.fit(
            frame.where("loan_status <> 'Current'"),
            "loan_status",
            bad="Charged Off",
            good="Fully Paid",
            features=["annual_inc"],
        )
    assert held(spark) == 0, kept_alive


def test_executors_add_up_the_results_of_many_partitions_in_order(spark, monkeypatch, caplog):
    monkeypatch.setattr("fastcard.integrations.spark_source.MOST_RESULTS", 2)
    _, source = open_source(spark.range(50, numPartitions=5))
    with caplog.at_level(logging.DEBUG, "fastcard.spark"):
        found = source.total(lambda block: [(block.first_row, block.frame["id"][0], pl.thread_pool_size())])
    assert found == [(start, start, 1) for start in range(0, 50, 10)]
    assert passes(caplog)[-1][1] == 2


def late_book():
    """What settles each column comes after the first rows."""
    row = pl.int_range(5000)
    return pl.select(
        bad=((row * 7919) % 10 < 2).cast(pl.Int32),
        late=pl.when(row > 3000).then((row % 97).cast(pl.String) + ",5"),
        long=pl.when(row == 4999).then(2**53 + 1).otherwise(row % 5),
        opened=pl.when(row > 4000).then(pl.lit("25/03/2011")).otherwise(pl.lit("01/02/2010")),
        amount=(row % 50).cast(pl.Decimal(9, 2)),
        flag=row % 3 == 0,
        many=pl.concat_list(row),
    )


def test_columns_that_show_their_kind_late_are_read_as_in_memory(shipped):
    rows = late_book()
    found, expected = (fc.fit_bins(data, "bad", as_of="2015-01-01") for data in (shipped(rows, 2500, 3500), rows))
    assert found.readings == expected.readings
    assert (found.readings["late"].decimal, found.readings["opened"].date.order) == (",", "dmy")
    assert_frame_equal(found.table(), expected.table())
    assert_frame_equal(found.dropped(), expected.dropped())
    assert set(found.dropped()["feature"]) == {"long", "many"}


def test_an_error_on_an_executor_is_the_local_error(shipped):
    row = pl.int_range(5000)
    rows = pl.select(bad=row % 2, x=pl.when(row % 2000 == 999).then(pl.lit("oops")).otherwise(row.cast(pl.String)))
    messages = []
    for data in (shipped(rows, 2500), rows):
        with pytest.raises(DataError, match="3 rows with no number") as raised:
            fc.fit(data, "bad")
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


def test_no_rows_give_the_local_error(frame, book):
    with pytest.raises(DataError) as local:
        fc.fit(book.clear(), **OPTIONS)
    with pytest.raises(DataError) as remote:
        fc.fit(frame.where("false"), **OPTIONS)
    assert str(remote.value) == str(local.value)


def test_what_cannot_run_on_spark_says_so(frame):
    for call in (fc.read, lambda data: fc.read(fc.Raw(data)), lambda data: fc.read(open_source(data)[0])):
        with pytest.raises(DataError, match="cannot run on a Spark DataFrame"):
            call(frame)
    with pytest.raises(Exception, match="cannot run on a Spark DataFrame"):
        open_source(frame)[0].frame.collect()


@pytest.mark.parametrize(("seed", "segmented"), [(1, False), (2, True), (3, True)])
def test_the_parity_pack_passes_through_sql_and_through_score(spark, shipped, seed, segmented):
    card = random_card(seed, segmented=segmented, fallback="worst", awkward=seed == 3)
    pack = parity_pack(card)
    rows = pl.DataFrame([pack[name] for name in (ROW, *card.inputs)])
    scored = card.score(shipped(rows, 10), keep=[ROW], points=True, reasons=4)
    assert "Python" not in scored._jdf.queryExecution().executedPlan().toString()
    for results in (Spark(spark).score(card, rows, points=True, reasons=4), scored.toArrow()):
        verdict = verify(pack, results)
        assert verdict.ok, str(verdict)
        assert not verdict.absent


def test_scoring_refuses_text_for_numbers_and_keeps_a_cached_frame_cached(spark, frame, book, card):
    with pytest.raises(DataError, match="'rate' holds string, not numbers"):
        card.score(frame)
    typed = frame.withColumn("rate", frame["id"] * 0 + 12.5).cache()
    found = pl.DataFrame(card.score(typed, keep=["ID", "purpose"], reasons=2).toArrow())
    expected = card.score(book.with_columns(rate=12.5), keep=["id", "purpose"], reasons=2)
    assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-12)
    assert typed.storageLevel.useMemory
    typed.unpersist()


def test_the_error_fallback_stops_scoring(spark):
    card = msgspec.structs.replace(categories(["a", "b"]), fallback="error")
    assert card.score(spark.sql("SELECT 'b' AS x")).first()["unseen"] == 0
    with pytest.raises(Exception, match="a value with no bin"):
        card.score(spark.sql("SELECT 'c' AS x")).select("score").collect()


def test_a_timestamp_is_read_on_the_session_clock(spark):
    table, _ = open_source(spark.sql("SELECT TIMESTAMP '2020-01-31 20:00:00Z' AS at"))
    assert table.probe.head(1)["at"].dt.month().to_list() == [2]


def test_a_float_is_cut_as_in_memory(spark):
    card, frame = numbers([0.1, 0.7]), spark.sql("SELECT EXPLODE(ARRAY(0.1F, 0.7F, 0.71F)) AS x")
    assert [row.score for row in card.score(frame).collect()] == card.score(frame.toArrow())["score"].to_list()


@pytest.mark.parametrize(("known", "values"), [*TYPED_CATEGORIES, *SPELLED])
def test_a_category_of_any_type_or_spelling_scores_as_in_memory(shipped, known, values):
    card, rows = categories(known), values.to_frame("x")
    assert_same(pl.DataFrame(card.score(shipped(rows)).toArrow()), card.score(rows))
