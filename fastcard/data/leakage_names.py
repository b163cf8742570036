"""Columns that are known, by name, to be filled in only after a loan is made.

The counts give away only a near-perfect leak: `total_pymnt` has less IV than some honest features. So the fields of
LendingClub's loan files are listed here. Whole names are matched, never parts, because a word such as "payment" or
"collections" is as common in a bureau's application-time fields.
"""

from functools import cache

_FIELDS = {
    "the amount funded, which is settled after the decision to lend": "funded_amnt funded_amnt_inv",
    "the loan's later status": "loan_status",
    "principal still outstanding on the loan": "out_prncp out_prncp_inv",
    "payments received on the loan": """
        total_pymnt total_pymnt_inv total_rec_prncp total_rec_int total_rec_late_fee last_pymnt_d last_pymnt_amnt
    """,
    "the loan's next payment": "next_pymnt_d",
    "recoveries after a charge-off": "recoveries collection_recovery_fee",
    "a credit check made during the loan": "last_credit_pull_d last_fico_range_high last_fico_range_low",
    "a payment plan agreed during the loan": "pymnt_plan payment_plan_start_date",
    "a hardship plan agreed during the loan": """
        hardship_flag hardship_type hardship_reason hardship_status hardship_amount hardship_start_date
        hardship_end_date hardship_length hardship_dpd hardship_loan_status hardship_payoff_balance_amount
        hardship_last_payment_amount deferral_term orig_projected_additional_accrued_interest
    """,
    "a settlement of the debt": """
        debt_settlement_flag debt_settlement_flag_date settlement_status settlement_date settlement_amount
        settlement_percentage settlement_term
    """,
}

# Copies of the files often spell LendingClub's abbreviations out, or shorten them differently.
_SHORT_FORMS = {
    "payment": "pymnt",
    "pmt": "pymnt",
    "amount": "amnt",
    "amt": "amnt",
    "principal": "prncp",
    "interest": "int",
    "received": "rec",
    "date": "d",
}

# Spelled out, these are as likely to describe an applicant's earlier accounts, so only LendingClub's spelling counts.
_GENERIC_IN_FULL = {"total_pymnt", "last_pymnt_d", "last_pymnt_amnt", "next_pymnt_d", "pymnt_plan"}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _shortened(name: str) -> str:
    text = _letters(name)
    for word, short in _SHORT_FORMS.items():
        text = text.replace(word, short)
    return text


@cache
def _subjects() -> tuple[dict[str, str], dict[str, str]]:
    fields = {name: subject for subject, names in _FIELDS.items() for name in names.split()}
    return (
        {_letters(name): subject for name, subject in fields.items()},
        {_shortened(name): subject for name, subject in fields.items() if name not in _GENERIC_IN_FULL},
    )


def known_after_origination(name: str) -> str | None:
    """Why a column of this name is no feature, or None. Case, spaces and punctuation are ignored."""
    as_spelled, shortened = _subjects()
    subject = as_spelled.get(_letters(name)) or shortened.get(_shortened(name))
    return subject and f"not known at application: it records {subject}"
