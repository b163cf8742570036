import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from small_books import reasons

import fastcard as fc

AFTER_ORIGINATION = """
out_prncp out_prncp_inv total_pymnt total_pymnt_inv total_rec_prncp total_rec_int total_rec_late_fee recoveries
collection_recovery_fee last_pymnt_d last_pymnt_amnt next_pymnt_d last_credit_pull_d last_fico_range_high
last_fico_range_low pymnt_plan funded_amnt funded_amnt_inv
""".split()  # noqa: SIM905


def is_later(name):
    return name in AFTER_ORIGINATION or "hardship" in name or "settlement" in name


def test_a_raw_lendingclub_file_gives_an_honest_card(real_data):
    loans = fc.read(real_data / "lendingclub/loans_2007_2011.csv.gz").collect()
    loans = loans.with_columns(loan_status=pl.col("loan_status").str.ends_with("Charged Off")).sample(
        fraction=1, shuffle=True, seed=0
    )
    train, test = loans.head(30_000), loans.slice(30_000)
    card = fc.fit(train, target="loan_status", time="issue_d")
    assert not [name for name in card.features if is_later(name)]
    assert 0.68 < roc_auc_score(test["loan_status"], card.score(test)["pd"]) < 0.715


def test_evidence_alone_finds_recoveries(real_data):
    loans = fc.read(real_data / "lendingclub/loans_2007_2011.csv.gz").collect()
    loans = loans.select(
        "dti", a="recoveries", b="collection_recovery_fee", bad=pl.col("loan_status").str.ends_with("Off")
    )
    found = reasons(fc.fit(loans, target="bad"))
    assert "leakage" in found["a"]
    assert "leakage" in found["b"]


def test_a_card_from_one_export_scores_the_others_or_says_why_not(real_data):
    folder = real_data / "lendingclub"
    options = {"target": "loan_status", "bad": "Charged Off", "good": "Fully Paid", "time": "issue_d"}
    card = fc.fit(folder / "finished_train_sample.csv", keep=["int_rate", "fico_range_low"], **options)
    assert not [name for name in card.features if is_later(name)]
    assert fc.evaluate(card, folder / "finished_test_sample.csv").auc > 0.62
    assert card.score(folder / "lending_club_sample.csv").height == 2000
    with pytest.raises(fc.FastcardError, match="fico_range_low"):
        card.score(folder / "LoanStats3a.csv")
    with pytest.raises(fc.FastcardError, match="int_rate|fico_range_low"):  # noqa: RUF043
        card.score(folder / "loans_2007_2011.csv.gz")


@pytest.mark.parametrize(
    ("file", "target", "strong", "row_number"),
    [
        ("gmsc/cs-training.csv", "SeriousDlqin2yrs", "NumberOfTimes90DaysLate", "column_1"),
        ("hmeq/hmeq.csv", "BAD", "DEBTINC", None),
        ("taiwan/UCI_Credit_Card.csv", "default.payment.next.month", "PAY_0", "ID"),
        ("auto/accepts.csv", "bad", "bureau_score", None),
    ],
)
def test_strong_honest_features_stay_and_row_numbers_go(real_data, file, target, strong, row_number):
    card = fc.fit(real_data / file, target=target)
    assert strong in card.features
    assert row_number is None or "ID" in reasons(card)[row_number]
