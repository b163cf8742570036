"""What a column's name, or its categories, suggest that it holds. Whole words are matched: `mortgage` is no age."""

import re

from fastcard.binning.rule import Groups, Rule

_PROTECTED = {
    "sex": "sex|gender|female|male|pregnan(t|cy)|sexo|sexe|geschlecht|性别|性別",
    "age": "age|birth|birthday|birthdate|dob|yob|edad|idade|alter|年龄|年齡|出生",
    "marital or family status": "marital|marriage|married|spouse|divorced|personal status|family status|dependents"
    "|dependants|children|estado civil|婚姻|婚否|已婚",
    "race or ethnicity": "race|ethnic|ethnicity|hispanic|caste|民族|种族|種族",
    "national origin": "nationality|citizen|citizenship|foreign worker|national origin|immigrant|国籍|國籍|籍贯",
    "religion": "religion|religious|宗教",
    "disability": "disability|disabled|残疾|殘疾",
    "sexual orientation": "sexual orientation",
    "public assistance": "public assistance|welfare",
}
_PLACES = "zip|zipcode|postcode|postal|addr state|census tract|neighbou?rhood|邮编|郵編"
_DECISIONS = (
    "grade|subgrade|int rate|interest rate|loan rate|borrower rate|apr|^rate$|installment|instalment|risk tier"
    "|risk band|price tier|pricing|internal rating|internal score|prosper rating|approved amount|decision"
    "|利率|等级|等級|评级|評級"
)
_NOT_A_PERSON = (
    "oldest|newest|account|acct|loan|credit|trade|tradeline|tl|line|file|bureau|cl|vehicle|car|property|business"
    "|company|账|帳"
)


def _has(name: str, words: str) -> bool:
    spaced = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+", name)).casefold()
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", spaced))


def protected_attribute(name: str, rule: Rule) -> str | None:
    if isinstance(rule, Groups) and {"male", "female"} <= {category.casefold() for category in rule.slots}:
        return "sex"
    found = (subject for subject, words in _PROTECTED.items() if _has(name, words))
    return next((subject for subject in found if subject != "age" or not _has(name, _NOT_A_PERSON)), None)


def is_place(name: str) -> bool:
    return _has(name, _PLACES)


def is_lenders_decision(name: str) -> bool:
    return _has(name, _DECISIONS) and not _has(name, "num|number|count|other|plans?|education|school|job|pay|学历|教育")


def is_running(status: str) -> bool:
    """Whether an outcome's text describes a loan that has not ended."""
    return _has(status, "current|late|grace|issued|active|open|running|performing|ongoing|正常|还款中")


def is_finished(status: str) -> bool:
    return _has(status, "paid|repaid|closed|completed|settled|matured|结清|結清")
