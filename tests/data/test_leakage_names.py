import polars as pl
import pytest

from fastcard.data.leakage_names import known_after_origination


@pytest.mark.parametrize(
    "name",
    ["recoveries", " Total Pymnt ", "LAST-FICO-RANGE-HIGH", "outPrncp", "total.rec.int", "total_received_principal"],
)
def test_spelling_does_not_hide_a_leak(name):
    assert "not known at application" in known_after_origination(name)


@pytest.mark.parametrize(
    "name",
    [
        *("chargeoff_within_12_mths", "collections_12_mths_ex_med", "fico_range_high", "inq_last_6mths", "loan_amnt"),
        *("PAY_AMT1", "down_pyt", "status", "payment", "last_payment_amount", "total_payment", "prior_loan_status"),
        *("settlement_type", "", "信用卡"),
    ],
)
def test_application_time_and_generic_names_stay(name):
    assert known_after_origination(name) is None


def test_every_column_of_the_lendingclub_files(real_data):
    def header(path):
        return pl.read_csv(path, n_rows=1, infer_schema=False).columns

    # LendingClub's layout keeps the servicing fields in runs, so position is a reference independent of the names.
    layout = header(real_data / "lendingclub/lending_club_sample.csv")

    def run(first, last):
        return layout[layout.index(first) : layout.index(last) + 1]

    later = {
        *run("funded_amnt", "funded_amnt_inv"),
        *run("loan_status", "pymnt_plan"),
        *run("out_prncp", "last_fico_range_low"),
        *run("hardship_flag", "hardship_last_payment_amount"),
        *run("debt_settlement_flag", "settlement_term"),
    }
    names = {name for path in (real_data / "lendingclub").iterdir() for name in header(path)}
    assert len(names) > 150
    assert {name for name in names if known_after_origination(name)} == later
