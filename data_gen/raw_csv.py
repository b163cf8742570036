"""Write a 74-column CSV spelled as LendingClub's own export is: ` 36 months`, `13.98%`, `n/a`, `Dec-2015`."""

from pathlib import Path

import numpy as np
import polars as pl

from data_gen.output import command_line
from fastcard.atomic import replacing
from fastcard.data.synthetic import loan_chunks

PERCENT_COLUMNS = ["int_rate", "revol_util"]
DATE_COLUMNS = ["issue_d", "earliest_cr_line", "last_pymnt_d", "next_pymnt_d", "last_credit_pull_d"]
DATE_FORMAT = "%b-%Y"

_JOBS = ["Teacher", "Manager", "Registered Nurse", "Driver", "Owner", "Sales", "Analyst", "Director, Operations"]


def write(path: Path, rows: int, *, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    with replacing(path) as draft, draft.open("wb") as file:
        for number, chunk in enumerate(loan_chunks(rows, seed=seed, statuses=True)):
            _spelled(_with_servicing(_with_paperwork(chunk, random), random), random).write_csv(
                file, include_header=number == 0
            )


def _with_paperwork(book: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """The application's other fields: identifiers, copies, constants and free text."""

    def whole(low: int, high: int) -> pl.Series:
        return pl.Series(random.integers(low, high, book.height))

    job = pl.Series(_JOBS).gather(whole(0, len(_JOBS)))
    return book.with_columns(
        member_id=pl.col("id") * 7 + 1_000_000,
        funded_amnt="loan_amnt",
        funded_amnt_inv=pl.col("loan_amnt") - 25.0 * whole(0, 3),
        sub_grade=pl.col("grade") + whole(1, 6).cast(pl.String),
        emp_title=pl.when(whole(0, 100) >= 6).then(job + " " + whole(1, 20_000).cast(pl.String)),
        pymnt_plan=pl.lit("n"),
        url=pl.format("https://example.com/loans?loan_id={}", "id"),
        desc=pl.when(whole(0, 100) < 5).then(pl.format('Borrower added: I need {}, for "{}".', "loan_amnt", "purpose")),
        title=pl.col("purpose").str.replace_all("_", " "),
        zip_code=whole(7, 1_000).cast(pl.String).str.zfill(3) + "xx",
        fico_range_high=pl.col("fico_range_low") + 4,
        policy_code=1,
        application_type=pl.when(whole(0, 100) < 4).then(pl.lit("Joint App")).otherwise(pl.lit("Individual")),
        acc_now_delinq=(whole(0, 200) == 0).cast(pl.Int64),
        pub_rec_bankruptcies=pl.min_horizontal("pub_rec", whole(0, 3)),
    )


def _with_servicing(book: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """What is known only after the loan is made, and so gives its outcome away."""
    status, amount = pl.col("loan_status"), pl.col("loan_amnt")
    lost, repaid = status == "Charged Off", status == "Fully Paid"
    troubled = lost | status.str.starts_with("Late")
    months = pl.Series(random.integers(1, 36, book.height))
    luck = pl.Series(random.random(book.height))
    principal = pl.when(repaid).then(amount).otherwise(amount * months / 45).round(2)
    interest = (amount * pl.col("int_rate") / 1800 * months).round(2)
    recovered = pl.when(lost & (luck < 0.7)).then((amount - principal) * luck / 4).otherwise(0).round(2)
    outstanding = pl.when(lost | repaid).then(0).otherwise(amount - principal).round(2)
    paid = (principal + interest + recovered).round(2)
    last_paid = pl.col("issue_d").dt.offset_by(months.cast(pl.String) + "mo")
    last_fico = (pl.col("fico_range_low") + 5 * (luck * 24 - 10 - 22 * troubled).cast(pl.Int64)).clip(300, 845)
    return book.with_columns(
        out_prncp=outstanding,
        out_prncp_inv=outstanding,
        total_pymnt=paid,
        total_pymnt_inv=paid,
        total_rec_prncp=principal,
        total_rec_int=interest,
        total_rec_late_fee=pl.when(luck < 0.02 + 0.12 * troubled).then(15.0).otherwise(0.0),
        recoveries=recovered,
        collection_recovery_fee=(recovered * 0.18).round(2),
        last_pymnt_d=last_paid,
        last_pymnt_amnt=pl.when(repaid).then(amount * (1 - months / 36)).otherwise("installment").round(2),
        next_pymnt_d=pl.when(~lost & ~repaid).then(last_paid.dt.offset_by("1mo")),
        last_credit_pull_d=last_paid.dt.offset_by("2mo"),
        last_fico_range_high=last_fico + 4,
        last_fico_range_low=last_fico,
    )


def _spelled(book: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    unstated = pl.Series(random.random(book.height) < 0.05)
    return book.with_columns(
        (pl.col(PERCENT_COLUMNS).cast(pl.String) + "%").str.pad_start(7),
        pl.col(DATE_COLUMNS).dt.strftime(DATE_FORMAT),
        term=" " + pl.col("term"),
        emp_length=pl.when(unstated).then(pl.lit("n/a")).otherwise("emp_length"),
    ).with_columns(pl.col("revol_util").str.strip_chars())


if __name__ == "__main__":
    write(**vars(command_line(__doc__, rows=2_000_000).parse_args()))
