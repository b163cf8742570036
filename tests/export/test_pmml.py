import datetime
import re
from collections import Counter
from xml.etree import ElementTree

import polars as pl
import pytest

import fastcard as fc
from fastcard.binning.rule import Groups, Intervals
from fastcard.data.values.readings import Months
from fastcard.errors import OptionError
from tests.engines import assert_same, expected_scores, pmml_scores
from tests.export.cards import (
    HOSTILE,
    NO_NUMBERS,
    NUMBER_TEXTS,
    SPELLED,
    TYPED_CATEGORIES,
    categories,
    numbers,
    spelled_numbers,
)
from tests.random_cards import feature, plain_card, random_card, random_rows


def agree(card, rows, doubles=False):
    found = pmml_scores(fc.to_pmml(card, reasons=20, doubles=doubles), rows)
    plain = found.rename(lambda name: name.removeprefix("card_"))
    expected = expected_scores(card, rows, reasons=20)
    measures = [name for name in expected.columns if not name.startswith("reason_")]
    assert_same(plain[measures], expected[measures])
    # pypmml orders ties in its own way and repeats the last reason, so only the set of them is compared.
    ranks = [f"reason_{rank + 1}" for rank in range(20)]
    for got, wanted, score in zip(plain[ranks].rows(), expected[ranks].rows(), expected["score"], strict=True):
        assert score is None or set(got) - {None} == set(wanted) - {None}
    return found


@pytest.mark.parametrize("seed", range(25))
def test_random_cards_and_their_packs_score_as_in_python(java, seed):
    card = random_card(seed)
    rows, pack = random_rows(card, seed), fc.deploy.parity_pack(card)
    found = agree(card, pl.concat([pack[rows.columns], rows]), doubles=seed % 3 == 2)
    assert fc.deploy.verify(pack, found.head(pack.height), reasons=False).ok


@pytest.mark.parametrize(("known", "values"), [*TYPED_CATEGORIES[:2], *SPELLED])
def test_categories_of_any_type_and_spelling(java, known, values):
    agree(categories(known), values.to_frame("x"))


def test_names_and_categories_stay_text(java):
    rule = Groups((tuple(HOSTILE[::2]), *((text,) for text in HOSTILE[1::2])))
    card = plain_card(*(feature(name, rule, range(rule.size)) for name in [*HOSTILE[:19], "Select"]))
    assert not agree(card, pl.DataFrame(dict.fromkeys(card.inputs, HOSTILE)))["unseen"].sum()


def test_a_widened_32_bit_decimal_keeps_its_bin(java):
    tenths = [tenth / 10 for tenth in range(1, 10)]
    agree(numbers(tenths[:-1], special=0.9), pl.DataFrame({"x": tenths}).cast(pl.Float32))


def test_an_input_keeps_a_name_that_an_output_wants(java):
    card = plain_card(*(feature(name, Intervals((0.0,)), [1, 5]) for name in ("score", "points", "sum", "fallbacks")))
    assert "card_score" in agree(card, random_rows(card)).columns


def test_a_date_in_another_form_gets_no_score(java):
    card = plain_card(feature("x", Intervals((0.0,)), [1, 2]), readings={"x": Months(as_of=datetime.date(2020, 1, 1))})
    rows = pl.DataFrame({"x": ["2019-12-31", "2020-01-31T10:00:00", None, "31/12/2019", "20191231"]})
    assert pmml_scores(fc.to_pmml(card), rows)["score"].to_list() == [602, 601, 600, None, None]


@pytest.mark.parametrize(("card", "texts"), NUMBER_TEXTS)
def test_numbers_with_a_percent_sign_or_a_unit_are_read(java, card, texts):
    agree(card, pl.DataFrame({"x": texts}))


def test_text_that_is_not_read_gets_no_score(java):
    rows = pl.DataFrame({"x": [*NO_NUMBERS, "$1,200", "36 months"]})
    scored = pmml_scores(fc.to_pmml(spelled_numbers(unit="months")), rows)
    assert scored["score"].to_list() == [None] * (rows.height - 1) + [604]


def test_a_control_character_is_refused():
    with pytest.raises(OptionError, match="XML cannot hold"):
        fc.to_pmml(categories(["a\x01"]))


def parsed(card):
    root = ElementTree.fromstring(fc.to_pmml(card))
    for part in root.iter():
        assert part.tag.startswith("{http://www.dmg.org/PMML-4_4}")
        part.tag = part.tag.partition("}")[2]
    return root


@pytest.mark.parametrize("seed", range(30))
def test_the_standards_ranking_gives_the_same_reasons(seed):
    """Points missed add up by code, with their signs, and a tie goes to the code that is written first."""
    card = random_card(seed, segmented=False, fallback="worst")
    rows, characteristics = random_rows(card, seed), list(parsed(card).iter("Characteristic"))
    order = list(dict.fromkeys(a.get("reasonCode") for c in characteristics for a in c))
    for record in rows.to_dicts():
        one, missed = card.score_one(record, reasons=20), Counter()
        for own, characteristic in zip(card.segments[0].features, characteristics, strict=False):
            ticks = round(one.points[own.name] * card.scaling.ticks_per_point)
            code = (own.reason_codes or [own.name] * 999)[_slot(card, own, record)]
            written = {
                a.get("reasonCode")
                for a in characteristic
                if a.find("False") is None and a.get("partialScore") == str(ticks)
            }
            assert code in written or "none" in written
            missed[code if code in written else "none"] += int(characteristic.get("baselineScore")) - ticks
        assert sorted((c for c in order if missed[c] > 0), key=lambda c: -missed[c]) == one.reasons


def _slot(card, own, record):
    value, reading = record[own.name], card.readings[own.name]
    if isinstance(reading, Months) and value:
        end = reading.as_of or record[reading.time]
        value = 12 * (end.year - value.year) + end.month - value.month
    return own.rule.slot(value)


PREDICATE = "(SimplePredicate|CompoundPredicate|SimpleSetPredicate|True|False) "
EXPRESSION = "(Constant|FieldRef|Apply) "
CHILDREN = {
    "PMML": "Header DataDictionary TransformationDictionary (Scorecard|MiningModel) ",
    "Header": "Application (Annotation )*",
    "DataDictionary": "(DataField )+",
    "DataField": "(Value )*",
    "TransformationDictionary": "(DerivedField )*",
    "DerivedField": EXPRESSION,
    "Apply": f"({EXPRESSION})*",
    "MiningModel": "MiningSchema Segmentation ",
    "Segmentation": "(Segment )+",
    "Segment": f"{PREDICATE}Scorecard ",
    "Scorecard": "MiningSchema Output (Targets )?Characteristics ",
    "MiningSchema": "(MiningField )+",
    "Output": "(OutputField )+",
    "OutputField": f"({EXPRESSION})?",
    "Targets": "(Target )+",
    "Characteristics": "(Characteristic )+",
    "Characteristic": "(Attribute )+",
    "Attribute": f"{PREDICATE}(ComplexPartialScore )?",
    "ComplexPartialScore": EXPRESSION,
    "CompoundPredicate": f"({PREDICATE}){{2,}}",
    "SimpleSetPredicate": "Array ",
}


@pytest.mark.parametrize("seed", range(12))
def test_elements_are_in_the_standards_order_and_fields_are_defined_once(seed):
    root = parsed(random_card(seed))
    for part in root.iter():
        assert re.fullmatch(CHILDREN.get(part.tag, ""), "".join(f"{child.tag} " for child in part))
    shared = [part.get("name") for tag in ("DataField", "DerivedField") for part in root.iter(tag)]
    for model in root.iter("Scorecard"):
        names = shared + [part.get("name") for part in model.iter("OutputField")]
        assert len(set(names)) == len(names)
        assert {part.get("field") for part in root.iter()} - {None} <= set(names)
