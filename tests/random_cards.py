"""Seeded random cards of every kind, rows that reach all their slots, and a naive scorer to hold them to."""

import datetime
import math
import random
from decimal import Decimal
from itertools import product

import polars as pl

from fastcard.binning.binned import Bin
from fastcard.binning.rule import Groups, Intervals
from fastcard.card.parts import Condition, Development, Feature, Scores, Segment, Split
from fastcard.card.scaling import Scaling
from fastcard.card.scorecard import Scorecard
from fastcard.data.outcome import Outcome
from fastcard.data.values.readings import Category, Months, Number

PLAIN_NAMES = ["age", "income", "dti", "term", "grade", "region", "purpose", "opened", "balance", "rate", "inquiries"]
AWKWARD_NAMES = ["score", "pd", "^a.*$", "*", "a b", "select", 'say "x"', "O'Neil", "<b>&", "信用", "a.b", "`t`", "0"]
PLAIN_CATEGORIES = ["A", "B", "C", "rent", "own", "mortgage", "car", "debt_consolidation", "debt_consolidatiom", "7"]
AWKWARD_CATEGORIES = ["missing", "nan", "NA", "a,b", "%,%", "O'Neil", '"x"', "<b>", "=1+1", "信用卡", "a\\b", "a", " b"]
UNSEEN = "never seen"
TIME = "applied"
AS_OF = datetime.date(2020, 6, 15)

DEVELOPMENT = Development(
    outcome=Outcome("bad", ("1",), ("0",)),
    statuses=(("1", "bad", 60), ("0", "good", 540)),
    effective_rows=600.0,
    scores=Scores((560, 600, 640), (200, 200, 200), (30, 20, 10), (170.0, 180.0, 190.0), (30.0, 20.0, 10.0)),
)


def feature(name, rule, points, **fields):
    bins = tuple(Bin(100 * (slot + 1), 10, 100.0 * (slot + 1) - 10, 10.0, p / 30) for slot, p in enumerate(points))
    return Feature(name=name, rule=rule, bins=bins, points=tuple(points), coefficient=1.0, **fields)


def plain_card(*features, **fields):
    """A single card with a base of 600."""
    defaults = {
        "scaling": Scaling(),
        "fallback": "neutral",
        "readings": {f.name: Category() if isinstance(f.rule, Groups) else Number() for f in features},
        "development": DEVELOPMENT,
    }
    return Scorecard(segments=(Segment(base=600, intercept=3.0, features=features),), **defaults | fields)


def random_card(seed, *, segmented=None, fallback=None, awkward=None, months=True, decimals=None):
    """An option left as None is drawn too."""
    draw = random.Random(seed)
    segmented, awkward = (draw.random() < 0.5 if given is None else given for given in (segmented, awkward))
    decimals = draw.choice([0, 0, 1, 2, 3]) if decimals is None else decimals
    names = draw.sample(AWKWARD_NAMES if awkward else PLAIN_NAMES, draw.randint(2, 8))
    kinds = [Number()] * 5 + [Category()] * 3 + [Months(time=TIME), Months(as_of=AS_OF)] * months
    readings = {name: draw.choice(kinds) for name in names}
    categories = PLAIN_CATEGORIES + AWKWARD_CATEGORIES * awkward
    codes = ["R1", "R2", "R3", *['it\'s <low> & "late"'] * awkward]

    def rule(name):
        reading = readings[name]
        return _groups(draw, categories) if isinstance(reading, Category) else _intervals(draw, reading)

    def points(reach):
        ticks = draw.randint(-reach * 10**decimals, reach * 10**decimals)
        return ticks / 10**decimals if decimals else ticks

    def any_feature(name):
        own, reach = rule(name), draw.choice([1, 3, 40])  # small points make ties
        slots = own.size + 1
        coded = draw.choice([None, None, (draw.choice(codes),) * slots, tuple(draw.choices(codes, k=slots))])
        baseline = draw.choice([None, points(reach)])
        return feature(name, own, [points(reach) for _ in range(own.size)], baseline=baseline, reason_codes=coded)

    splits = tuple(Split(name, rule(name)) for name in draw.sample(names, draw.randint(1, 2) * segmented))
    segments = tuple(
        Segment(
            name=f"part {place}" + "'s" * awkward if splits else "all",
            when=when,
            base=round(560 + points(40), decimals),
            intercept=2.0,
            features=tuple(map(any_feature, draw.sample(names, draw.randint(1, len(names))) if splits else names)),
        )
        for place, when in enumerate(_partition(draw, splits))
    )
    used = {part.name for part in (*splits, *(f for segment in segments for f in segment.features))}
    used_codes = {code for segment in segments for f in segment.features for code in f.reason_codes or ()}
    return Scorecard(
        scaling=Scaling(draw.choice([600, 500]), draw.choice([20, 50]), draw.choice([20, 40]), decimals),
        log_odds_shift=draw.choice([0.0, draw.uniform(-1, 1)]),
        fallback=fallback or draw.choice(["neutral", "worst", "error"]),
        readings={name: reading for name, reading in readings.items() if name in used},
        splits=splits,
        segments=segments,
        reason_texts={code: f"Wording of {code}" for code in codes[1:] if code in used_codes},
        development=DEVELOPMENT,
    )


def _intervals(draw, reading):
    power = 0 if isinstance(reading, Months) else draw.choice([0, 0, -1, -2, -9, 5])
    marks = [float(f"{whole}e{power}") for whole in draw.sample(range(-20, 120), 9)]
    cuts = sorted(marks[: draw.randint(0, 6)])
    size, slots = len(cuts) + 1, []
    codes = draw.sample(marks, draw.choice([0, 0, 1, 3])) if isinstance(reading, Number) else []
    for _ in range(len(codes) + 1):
        slots.append(draw.choice([None, size, size, draw.randrange(size)]))
        size += slots[-1] == size
    return Intervals(tuple(cuts), tuple(zip(codes, slots, strict=False)), slots[-1])


def _groups(draw, categories):
    names = draw.sample(categories, draw.randint(1, len(categories)))
    count = draw.randint(1, min(len(names), 5))
    return Groups(tuple(tuple(names[start::count]) for start in range(count)), draw.choice([None, count, 0]))


def _partition(draw, splits):
    """The conditions of each leaf of a small tree."""
    if not splits:
        return [()]
    slots = draw.sample(range(splits[0].rule.size + 1), splits[0].rule.size + 1)
    middle = draw.randint(1, len(slots) - 1)
    left, right = (Condition(splits[0].name, tuple(sorted(side))) for side in (slots[:middle], slots[middle:]))
    return [(left,), *((right, *rest) for rest in _partition(draw, splits[1:]))]


def _candidates(card, name, extremes):
    rules = [part.rule for part in card.parts if part.name == name]
    if isinstance(card.readings[name], Category):
        return [*(text for rule in rules for text in rule.slots), UNSEEN, None]
    marks = [0.0, *(mark for rule in rules for mark in (*rule.cuts, *rule.special_slots))]
    if isinstance(card.readings[name], Months):
        return [*(int(mark) + step for mark in marks for step in (-1, 0, 1)), None]
    beside = [math.nextafter(mark, end) if mark else math.copysign(1e-30, end) for mark in marks for end in (-1e9, 1e9)]
    return [*marks, *beside, None, *[math.nan, math.inf, -math.inf] * extremes]


def random_rows(card, seed=0, *, extremes=True):
    """Input rows that reach, in every segment, every slot and both sides of every cut that the segment can meet.

    Numbers are Float64, categories String and dates Date. `extremes` adds NaN and the infinities.
    """
    draw = random.Random(seed)
    values = {name: _candidates(card, name, extremes) for name in card.readings}
    routes = {}
    for route in product(*(values[split.name] for split in card.splits)):
        chosen = {split.name: value for split, value in zip(card.splits, route, strict=True)}
        routes.setdefault(_segment(card, chosen).name, []).append(chosen)
    records = []
    longest = max(map(len, values.values()))
    for choices in routes.values():
        orders = {name: draw.sample(own, len(own)) for name, own in values.items()}
        by_value = {(name, repr(value)): chosen for chosen in choices for name, value in chosen.items()}
        choices = list(by_value.values()) or choices
        for row in range(max(longest, len(choices))):
            records.append({name: own[row % len(own)] for name, own in orders.items()} | choices[row % len(choices)])
    draw.shuffle(records)
    types = {Number: pl.Float64, Category: pl.String, Months: pl.Date}
    schema = {name: types[type(reading)] for name, reading in card.readings.items()}
    for record in records:
        record[TIME] = datetime.date(draw.randint(2015, 2024), draw.randint(1, 12), draw.randint(1, 28))
        for name, reading in card.readings.items():
            if isinstance(reading, Months) and record[name] is not None:
                end = reading.as_of or record[TIME]
                year, month = divmod(12 * end.year + end.month - 1 - record[name], 12)
                record[name] = datetime.date(year, month + 1, draw.randint(1, 28))
    if TIME in card.inputs:
        schema[TIME] = pl.Date
    return pl.DataFrame({name: [record[name] for record in records] for name in schema}, schema)


def _slot(rule, value):
    if value is None or value != value:
        return rule.size if rule.missing is None else rule.missing
    if isinstance(rule, Groups):
        slots = {text: slot for slot, group in enumerate(rule.groups) for text in group}
        folded = {text.strip().lower(): slot for text, slot in slots.items()}
        bare, unknown = value.strip(), rule.size
        if bare.lower() in ("nan", "na"):  # these also spell a missing value
            unknown = _slot(rule, None)
        elif len(folded) == len(slots) and bare in (bare.lower(), bare.upper(), bare.title()):
            unknown = folded.get(bare.lower(), unknown)
        return slots.get(value, unknown)
    for code, slot in rule.specials:
        if value == code:
            return rule.size if slot is None else slot
    return sum(value > cut for cut in rule.cuts)


def _segment(card, values):
    slots = {split.name: _slot(split.rule, values[split.name]) for split in card.splits}
    (segment,) = (one for one in card.segments if all(slots[c.split] in c.slots for c in one.when))
    return segment


def reference(card, record, reasons=4):
    """The output row of a record of `random_rows`, with points, in decimal arithmetic. It refuses no fallback."""
    values = dict(record)
    for name, reading in card.readings.items():
        if isinstance(reading, Months) and (start := record[name]):
            end = reading.as_of or record[reading.time]
            values[name] = end and 12 * (end.year - start.year) + end.month - start.month
    segment = _segment(card, values)
    unseen = sum(_slot(split.rule, values[split.name]) == split.rule.size for split in card.splits)
    points, losses = dict.fromkeys(card.features, Decimal(0)), {}
    for f in segment.features:
        slot, codes = _slot(f.rule, values[f.name]), f.reason_codes or [f.name] * (len(f.points) + 1)
        unseen += slot == len(f.points)
        points[f.name] = Decimal(str([*f.points, min(f.points) if card.fallback == "worst" else 0][slot]))
        losses |= {code: losses.get(code, 0) for code in codes}
        losses[codes[slot]] += max(
            0, Decimal(str(max(f.points) if f.baseline is None else f.baseline)) - points[f.name]
        )
    score = float(Decimal(str(segment.base)) + sum(points.values()))
    odds = card.scaling.odds * 2 ** ((score - card.scaling.points) / card.scaling.pdo) * math.exp(card.log_odds_shift)
    ranked = [code for code in sorted(losses, key=lambda code: -losses[code]) if losses[code]] + [None] * reasons
    return {
        "score": score,
        "pd": 1 / (1 + odds),
        "unseen": unseen,
        **({"segment": segment.name, "base": segment.base} if card.splits else {}),
        **{f"points_{name}": float(value) for name, value in points.items()},
        **{f"reason_{rank + 1}": ranked[rank] for rank in range(reasons)},
    }
