import json
import random
import re
from pathlib import Path

import jsonschema
import polars as pl
import pytest

import fastcard as fc
from fastcard.card.files import card_schema
from fastcard.errors import CardError
from fastcard.storage import to_json
from tests.random_cards import random_card

SAVED = Path(__file__).with_name("saved")
SCHEMA = Path(__file__).parents[2] / "docs" / "card.schema.json"
STRANGE = [None, True, -1, 0, 1, 2, 0.5, 251, 1e308, -1e308, 10**30, 10**400, "", "x", "*", "intervals", [], {}, [[]]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade"),
        (lambda text: re.sub(r'"cuts": \[.*?\]', '"cuts": [2, 1]', text), "Cuts must increase"),
        (lambda text: text.replace('"points": [', '"points": [0, ', 1), "but points for"),
        (lambda text: text.replace('"base": ', '"base": 1, "base": ', 1), "'base' more than once"),
        (lambda text: text.replace('"pdo": 20.0, ', "", 1), r"lacks '\$.scaling.pdo'"),
    ],
)
def test_damage_is_named(damage, message, tmp_path):
    (tmp_path / "card.json").write_text(damage((SAVED / "version_1.json").read_text()))
    with pytest.raises(CardError, match=message):
        fc.load(tmp_path / "card.json")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        if key != "bins" or len(value[key]) < 3:
            yield from places(value[key])


@pytest.mark.parametrize("seed", range(3))
def test_no_key_can_be_left_to_a_default(seed, tmp_path):
    content, path = json.loads(to_json(random_card(seed, segmented=seed == 1))), tmp_path / "card.json"
    optional = content["reason_texts"], content["development"], content["development"]["outcome"]
    for holder, key in list(places(content)):
        if isinstance(holder, dict) and not any(holder is free for free in optional):
            value = holder.pop(key)
            path.write_text(json.dumps(content))
            with pytest.raises(CardError):
                fc.load(path)
            holder[key] = value


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == card_schema(), "write json.dumps(card_schema(), indent=2) to it"


def test_saved_cards_meet_the_schema_and_damaged_ones_do_not():
    schema = json.loads(SCHEMA.read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for text in (
        *(path.read_text() for path in SAVED.glob("version_*.json")),
        *(to_json(random_card(n)) for n in range(10)),
    ):
        content = json.loads(text)
        validator.validate(content)
        del content["segments"][0]["features"][0]["rule"]["missing"]
        assert not validator.is_valid(content)


def edited(card, draw):
    content = json.loads(to_json(card))
    holder, key = draw.choice(list(places(content)))
    choice = draw.random()
    if choice < 0.2:
        del holder[key]
    elif choice < 0.3 and isinstance(holder, list):
        holder.append(holder[key])
    elif choice < 0.4:
        other, other_key = draw.choice(list(places(json.loads(json.dumps(content)))))
        holder[key] = other[other_key]
    else:
        holder[key] = draw.choice(STRANGE)
    return content


@pytest.mark.parametrize("seed", range(6))
def test_an_edited_card_is_refused_or_scores(seed, tmp_path):
    draw, path, loaded = random.Random(seed), tmp_path / "card.json", 0
    original = random_card(seed, fallback="worst")
    for _ in range(100):
        path.write_text(json.dumps(edited(original, draw)))
        try:
            card = fc.load(path)
        except CardError:
            continue
        loaded += 1
        record = dict.fromkeys(card.inputs)
        fc.score_file(card, pl.DataFrame([record] * 200), tmp_path / "out.parquet", points=True, reasons=2)
        assert pl.read_parquet(tmp_path / "out.parquet")["score"][0] == card.score_one(record).score
        assert card.table().height
    assert 0 < loaded < 100
