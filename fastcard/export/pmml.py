"""A card as PMML 4.4: a Scorecard, or a MiningModel that selects one for each segment.

Partial scores are whole ticks, so that sums and the ranking of reasons are exact.
"""

import html
import re
from xml.etree.ElementTree import Element, indent, tostring

from fastcard.card.parts import Feature, Segment
from fastcard.card.reasons import baseline_points, slot_codes
from fastcard.card.scorecard import Scorecard
from fastcard.errors import OptionError
from fastcard.export.matching import Check
from fastcard.export.pmml_fields import Fields, apply, element, expression, field, joined, looked_up, predicate
from fastcard.validation.tallying.rows import require_card

PREFIX = "card_"
"""Goes before the name of every output when an input has one of them."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_pmml(card: Scorecard, *, reasons: int = 4, doubles: bool = False) -> str:
    """A PMML 4.4 document whose outputs are score, pd, unseen, [segment] and that many reason codes.

    Inputs are string fields, which take numbers too. The document reads 13.5, 13.5%, 36 months and 2015-12-31, and
    gives no score for other text, or for a value that has no bin under the fallback "error". `doubles` declares
    numbers as double fields, in which some engines take any text for a missing value.
    """
    require_card(card)
    root = _Document(card, reasons, doubles).root()
    for part in root.iter():
        for text in (part.text or "", *part.attrib.values()):
            if _NOT_XML.search(text):
                raise OptionError(f"XML cannot hold the control character in {text[:80]!r}. Clean the data and refit.")
    indent(root)
    body = re.sub('(?<=<Constant dataType="string">)[^<]+', _in_one_piece, tostring(root, "unicode"))
    # A parser would read a bare carriage return as a line feed.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'.replace("\r", "&#13;")


def _in_one_piece(escaped: re.Match[str]) -> str:
    """pypmml keeps only the last piece of a constant that its parser splits, and CDATA is never split."""
    text = html.unescape(escaped[0])
    plain = re.fullmatch(r"[\w .-]+", text, re.ASCII)
    return escaped[0] if plain or "]]>" in text or "\r" in text else f"<![CDATA[{text}]]>"


class _Document:
    def __init__(self, card: Scorecard, reasons: int, doubles: bool) -> None:
        self._card, self._reasons = card, reasons
        outputs, self._prefix = card.scorer.schema(reasons=reasons), ""
        while any(self._prefix + output in card.inputs for output in outputs):
            self._prefix += PREFIX
        self._fields = Fields(card, [self._prefix + output for output in outputs], doubles)
        self._sum = self._fields.fresh("sum")
        codes = {code for segment in card.segments for f in segment.features for code in slot_codes(f)}
        self._no_reason = next(code for code in ("none" + "_" * n for n in range(len(codes) + 1)) if code not in codes)
        self._splits = {}
        for split in card.splits:
            slot = looked_up(*self._fields.matching(split.name, split.rule), range(split.rule.size + 1))
            self._splits[split.name] = self._fields.derive(f"slot({split.name})", "double", slot)

    def root(self) -> Element:
        card, fields = self._card, self._fields
        model = self._segmented() if card.splits else self._scorecard(card.segments[0])
        data = [*fields.inputs(), element("DataField", name=fields.target, optype="continuous", dataType="double")]
        wording = (element("Annotation", text=f"Reason {code}: {text}") for code, text in card.reason_texts.items())
        unit = f"Partial scores are in units of {1 / card.scaling.ticks_per_point:g} point."
        return element(
            "PMML",
            element("Header", element("Application", name="fastcard"), *wording, description=f"A scorecard. {unit}"),
            element("DataDictionary", *data, numberOfFields=len(data)),
            element("TransformationDictionary", *fields.derived),
            model,
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )

    def _schema(self) -> Element:
        inputs = (element("MiningField", name=name) for name in self._card.inputs)
        return element("MiningSchema", *inputs, element("MiningField", name=self._fields.target, usageType="target"))

    def _segmented(self) -> Element:
        segments = []
        for place, segment in enumerate(self._card.segments, 1):
            conditions = [predicate(self._splits[c.split], Check("among", c.slots, 0)) for c in segment.when]
            segments.append(element("Segment", joined("and", conditions), self._scorecard(segment), id=place))
        choice = element("Segmentation", *segments, multipleModelMethod="selectFirst")
        return element("MiningModel", self._schema(), choice, functionName="regression")

    def _scorecard(self, segment: Segment) -> Element:
        card, fields = self._card, self._fields
        of_segment = f"({segment.name})" if card.splits else ""
        fell = [apply("if", apply("equal", field(self._splits[s.name]), s.rule.size), 1, 0) for s in card.splits]
        fell += [looked_up(*fields.matching(f.name, f.rule), [0] * f.rule.size + [1]) for f in segment.features]
        unseen = fields.derive(f"fallbacks{of_segment}", "double", apply("sum", 0, *fell))
        faults = [*map(fields.unreadable, fields.parsed), *([field(unseen)] if card.fallback == "error" else [])]
        refused = fields.derive(f"faults{of_segment}", "double", apply("sum", 0, *faults)) if faults else None
        characteristics = [self._characteristic(segment, feature) for feature in segment.features]
        if refused or not characteristics:
            characteristics.append(self._gate(refused))
        rescaled = element("Target", field=fields.target, rescaleFactor=1 / card.scaling.ticks_per_point)
        return element(
            "Scorecard",
            self._schema(),
            element("Output", *self._outputs(segment, unseen, refused)),
            *([element("Targets", rescaled)] if card.scaling.decimals else []),
            element("Characteristics", *characteristics),
            modelName=segment.name if card.splits else None,
            functionName="regression",
            initialScore=int(card.scaling.ticks(segment.base)),
            useReasonCodes="true",
            reasonCodeAlgorithm="pointsBelow",
            baselineMethod="max" if all(f.baseline is None for f in segment.features) else "other",
        )

    def _characteristic(self, segment: Segment, feature: Feature) -> Element:
        ticks = self._card.scaling.ticks(feature.slot_points(self._card.fallback)).tolist()
        baseline, codes = int(self._card.scaling.ticks(baseline_points(feature))), slot_codes(feature)
        shared = {code for other in segment.features if other is not feature for code in slot_codes(other)}
        # PMML lets one feature's surplus cancel another's shortfall under the same code, so a surplus gets no code.
        given = [self._no_reason if t > baseline and c in shared else c for t, c in zip(ticks, codes, strict=True)]
        name, tests = self._fields.matching(feature.name, feature.rule)
        attributes = [
            element("Attribute", predicate(name, test), partialScore=ticks[test.slot], reasonCode=given[test.slot])
            for test in tests
        ]
        # A tie goes to the code that is written first, so attributes that never hold set the order where need be.
        order = list(dict.fromkeys(codes))
        if list(dict.fromkeys(given[test.slot] for test in tests if given[test.slot] != self._no_reason)) != order:
            attributes[:0] = [element("Attribute", element("False"), partialScore=0, reasonCode=c) for c in order]
        return element("Characteristic", *attributes, name=feature.name, baselineScore=baseline)

    def _gate(self, refused: str | None) -> Element:
        """Adds nothing to a row that can be scored, and a missing value to any other."""
        holds = predicate(refused, Check("up_to", (0,), 0)) if refused else element("True")
        nothing = element("ComplexPartialScore", element("Constant", dataType="double", missing="true"))
        attributes = element("Attribute", holds, partialScore=0), element("Attribute", element("True"), nothing)
        return element("Characteristic", *attributes, name="(scorable)", reasonCode=self._no_reason, baselineScore=0)

    def _outputs(self, segment: Segment, unseen: str, refused: str | None) -> list[Element]:
        card, scaling = self._card, self._card.scaling

        def output(name: str, kind: str, *value: Element, rank: int | None = None) -> Element:
            optype = "categorical" if kind == "string" else "continuous"
            named, feature = self._prefix + name, "reasonCode" if rank else "transformedValue"
            return element("OutputField", *value, name=named, optype=optype, dataType=kind, feature=feature, rank=rank)

        def gated(value: Element) -> Element:
            return apply("if", apply("equal", field(refused), 0), value) if refused else value

        score = field(self._sum)
        if scaling.decimals:
            score = apply("/", apply("round", apply("*", score, scaling.ticks_per_point)), scaling.ticks_per_point)
        log_odds = apply("+", apply("/", apply("-", score, scaling.offset), scaling.factor), card.log_odds_shift)
        raw = {"name": self._sum, "optype": "continuous", "dataType": "double", "feature": "predictedValue"}
        return [
            element("OutputField", **raw, isFinalResult="false"),
            output("score", "double", gated(score)),
            output("pd", "double", gated(apply("/", 1, apply("+", 1, apply("exp", apply("min", log_odds, 700)))))),
            output("unseen", "double", field(unseen)),
            *([output("segment", "string", expression(segment.name))] if card.splits else []),
            *(output(f"reason_{n}", "string", rank=n) for n in range(1, self._reasons + 1)),
        ]
