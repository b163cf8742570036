import json
import random
import re
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fastcard as fc
from fastcard.errors import CardError
from fastcard.storage import to_json
from tests.random_cards import random_card

SAVED = Path(__file__).with_name("saved")
STRANGE = [None, True, -1, 0, 1, 2, 0.5, 251, 1e308, -1e308, 10**30, 10**400, "", "x", "*", "intervals", [], {}, [[]]]


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_a_card_of_each_format_version_scores_as_it_did(path):
    card, expected = fc.load(path), pl.read_csv(path.with_suffix(".csv"), try_parse_dates=True)
    assert_frame_equal(card.score(expected, keep=card.inputs, reasons=2), expected, check_dtypes=False, rel_tol=1e-12)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade"),
        (lambda text: re.sub(r'"cuts": \[.*?\]', '"cuts": [2, 1]', text), "Cuts must increase"),
        (lambda text: text.replace('"points": [', '"points": [0, ', 1), "but points for"),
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
