"""A card as one SELECT, in steps: values, segment, slots, points, then a step for each rank of reason.

A feature's slots are numbered on through the segments, so that every later step is a lookup by one integer. Points
are added as whole ticks.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from sqlglot import exp

from fastcard.card.reasons import reason_plan
from fastcard.card.scorecard import Scorecard
from fastcard.data.values.readings import Category, Number
from fastcard.errors import listing, require, suggestion
from fastcard.export.sql_bins import SOURCE, Binner, source
from fastcard.export.sql_dialects import DIALECTS, DialectName
from fastcard.export.sql_syntax import (
    Node,
    Syntax,
    case,
    cast,
    equal,
    greatest,
    looked_up,
    name,
    one_of,
    ref,
    total,
    whole,
)
from fastcard.validation.tallying.rows import require_card

_LARGEST_LOG_ODDS = 700.0
"""Beyond it, EXP overflows or underflows, which some engines take for an error."""


def to_sql(
    card: Scorecard,
    table: str | Sequence[str] = "loans",
    dialect: DialectName = "duckdb",
    *,
    keep: Iterable[str] = (),
    points: bool = False,
    reasons: int = 0,
) -> str:
    """A query that gives the columns of `card.score` for each row of a typed table.

    `table` is a name, with dots between its schema and itself, or a list of those parts. Under the fallback "error",
    a row with a value that has no bin gets its `unseen` count and nulls.
    """
    require_card(card)
    require(dialect in DIALECTS, f"dialect must be one of {listing(DIALECTS)}.{suggestion(str(dialect), DIALECTS)}")
    parts = table.split(".") if isinstance(table, str) else list(table)
    require(1 <= len(parts) <= 3 and all(parts), f"table must be a name such as 'risk.loans', not {table!r}.")
    kept = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    outputs = list(card.scorer.schema(points=points, reasons=reasons))
    syntax = Syntax(dialect)
    _check_names(syntax, [*parts, *kept, *card.inputs], [card.inputs, [*kept, *outputs]])
    query = _Query(card, syntax, kept, points, reasons)
    return _header(card, syntax, kept, outputs) + query.text(parts, outputs) + "\n"


def _check_names(syntax: Syntax, names: list[str], scopes: list[list[str]]) -> None:
    traits = syntax.traits
    unsafe = {"spark": r"\0|\$\{", "databricks": r"\0|\$\{", "bigquery": r"[\0\\`\n\r]"}.get(syntax.dialect, r"\0")
    refused = [text for text in names if not text or re.search(f"{unsafe}|__SQLGLOT", text)]
    require(not refused, f"{traits.title} cannot quote the name {listing(refused)}. Rename it.")
    for scope in scopes:
        seen = [(text if traits.exact_names else text.lower()).encode()[: traits.longest_name] for text in scope]
        counts = Counter(seen)
        alike = [text for text, key in zip(scope, seen, strict=True) if counts[key] > 1]
        require(not alike, f"{traits.title} would take {listing(alike)} for one column. Rename one, or leave it out.")


def _header(card: Scorecard, syntax: Syntax, kept: list[str], outputs: list[str]) -> str:
    def quoted(text: str) -> str:
        escaped = json.dumps(text, ensure_ascii=not text.isprintable())
        return escaped.replace("${", "\\u0024{")

    tested, scaling = syntax.traits.tested, card.scaling
    kinds: dict[type, str] = {
        Number: "number (integer, float or decimal)",
        Category: "category (text, integer or boolean)" if tested else "category (text or integer)",
    }
    date = "date (text such as 2015-12-31)" if syntax.dialect == "sqlite" else "date or timestamp"
    columns = dict.fromkeys(kept, "any type") | {
        column: kinds.get(type(card.readings.get(column)), date) for column in card.inputs
    }
    fallback = {"neutral": "gets no points", "worst": "gets its feature's fewest points", "error": "gives a null score"}
    lines = [
        f"A fastcard scorecard for {syntax.traits.title}.",
        *([] if tested else ["NOT RUN: fastcard's tests never run this dialect. Prove it with a parity pack."]),
        f"{scaling.points:g} points stand for odds of {scaling.odds:g} to 1, and {scaling.pdo:g} more double them.",
        f"A value with no bin counts in unseen and {fallback[card.fallback]}.",
        "Expected columns:",
        *(f"  {quoted(column)}: {kind}" for column, kind in columns.items()),
        f"Output: {', '.join(map(quoted, [*kept, *outputs]))}",
    ]
    return "".join(f"-- {line}\n" for line in lines)


class _Query:
    def __init__(self, card: Scorecard, syntax: Syntax, kept: list[str], points: bool, reasons: int) -> None:
        self._card, self._syntax = card, syntax
        self._kept = {f"kept_{place}": column for place, column in enumerate(kept, 1)}
        self._slots = {feature: f"slot_{place}" for place, feature in enumerate(card.features, 1)}
        self._binner = Binner(syntax, card.readings)
        self._steps: dict[str, dict[str, Node]] = {"values": {}}
        self._outputs: dict[str, Node] = {}
        self._find_slots()
        self._add_points(points)
        if reasons:
            self._rank(reasons)
        self._steps["values"] = {alias: source(column) for alias, column in self._kept.items()} | self._binner.values

    def _find_slots(self) -> None:
        card, binner = self._card, self._binner
        splits = {split.name: f"split_{place}" for place, split in enumerate(card.splits, 1)}
        if splits:
            self._steps["splits"] = {splits[split.name]: binner.slot(split.name, split.rule) for split in card.splits}
            branches = [
                (exp.and_(*(one_of(ref(splits[c.split]), list(map(whole, c.slots))) for c in segment.when)), whole(at))
                for at, segment in enumerate(card.segments[:-1])
            ]
            self._steps["segments"] = {"part": case(branches, whole(len(branches)))}
        self._unseen = [looked_up(splits[split.name], [0] * split.rule.size + [1]) for split in card.splits]
        self._offsets: list[dict[str, int]] = []
        self._ticks: dict[str, list[int]] = {feature: [] for feature in card.features}
        fallbacks: dict[str, list[int]] = {feature: [] for feature in card.features}
        ladders: dict[str, list[tuple[Node, Node]]] = {feature: [] for feature in card.features}
        for at, segment in enumerate(card.segments):
            self._offsets.append({f.name: len(self._ticks[f.name]) for f in segment.features})
            for f in segment.features:
                ladders[f.name].append((whole(at), binner.slot(f.name, f.rule, self._offsets[at][f.name])))
                self._ticks[f.name] += card.scaling.ticks(f.slot_points(card.fallback)).tolist()
                fallbacks[f.name] += [0] * f.rule.size + [1]
        self._steps["slots"] = {
            self._slots[feature]: case(own, subject=ref("part")) if splits else own[0][1]
            for feature, own in ladders.items()
        }
        self._unseen += [looked_up(self._slots[feature], table) for feature, table in fallbacks.items()]

    def _add_points(self, each: bool) -> None:
        card, syntax, scaling = self._card, self._syntax, self._card.scaling
        bases = [int(scaling.ticks(segment.base)) for segment in card.segments]
        terms = {"base": looked_up("part", bases) if card.splits else whole(bases[0])}
        terms |= {f"points_{feature}": looked_up(self._slots[feature], t) for feature, t in self._ticks.items()}
        aliases = {output: f"ticks_{place}" for place, output in enumerate(terms)}
        self._steps["points"] = {aliases[output]: term for output, term in terms.items()}
        self._steps["points"]["fallbacks"] = total(self._unseen)
        self._steps["totals"] = {"ticks": total(list(map(ref, aliases.values())))}

        def as_points(alias: str) -> Node:
            if not scaling.decimals:
                return cast(ref(alias), "INT")
            return exp.Div(this=cast(ref(alias), "DOUBLE"), expression=whole(scaling.ticks_per_point), typed=True)

        above_even = exp.Paren(
            this=exp.Sub(this=cast(as_points("ticks"), "DOUBLE"), expression=syntax.number(scaling.offset))
        )
        log_odds: Node = exp.Div(this=above_even, expression=syntax.number(scaling.factor), typed=True)
        if card.log_odds_shift:
            log_odds = exp.Add(this=log_odds, expression=syntax.number(card.log_odds_shift))
        bounded = greatest([log_odds, syntax.number(-_LARGEST_LOG_ODDS)])
        odds = exp.Exp(this=exp.Least(this=bounded, expressions=[syntax.number(_LARGEST_LOG_ODDS)]))
        self._outputs = {
            "score": as_points("ticks"),
            "pd": exp.Div(this=whole(1), expression=total([whole(1), odds]), typed=True),
            "unseen": cast(ref("fallbacks"), "INT"),
            "segment": self._named(ref("part"), enumerate(segment.name for segment in card.segments)),
        } | {output: as_points(alias) for output, alias in aliases.items() if each}

    def _named(self, number: Node, names: Iterable[tuple[int, str]]) -> Node:
        return case(((whole(at), self._syntax.string(text)) for at, text in names), subject=number)

    def _rank(self, count: int) -> None:
        """A key is a code's loss * `radix` + its tie-break. Each rank is the greatest key below the one before."""
        codes: list[str] = []
        terms: dict[int, dict[str, dict[int, int]]] = {}
        for segment, offsets in zip(self._card.segments, self._offsets, strict=True):
            plan = reason_plan(self._card, segment)
            for feature, places, shortfalls in zip(segment.features, plan.slot_codes, plan.shortfalls, strict=True):
                for slot in shortfalls.nonzero()[0].tolist():
                    own = terms.setdefault(len(codes) + int(places[slot]), {}).setdefault(self._slots[feature.name], {})
                    own[offsets[feature.name] + slot] = int(shortfalls[slot])
            codes += plan.codes
        radix = 10 ** len(str(len(codes)))

        def key(column: str, entries: dict[int, int]) -> Node:
            return cast(looked_up(column, (entries.get(slot, 0) for slot in range(max(entries) + 1))), "BIGINT")

        # The codes that one feature has to itself never hold together, so they share a key.
        alone: dict[str, dict[int, int]] = {}
        keys = []
        for code, by_column in terms.items():
            tie_break = len(codes) - code
            if len(by_column) == 1:
                ((column, losses),) = by_column.items()
                alone.setdefault(column, {}).update({slot: loss * radix + tie_break for slot, loss in losses.items()})
            else:
                parts = [key(c, {slot: loss * radix for slot, loss in own.items()}) for c, own in by_column.items()]
                keys.append(total([*parts, whole(tie_break)]))
        keys += [key(column, entries) for column, entries in alone.items()]
        aliases = [f"key_{place}" for place in range(1, len(keys) + 1)]
        self._steps["points"] |= dict(zip(aliases, keys, strict=True))
        self._steps["totals"]["rank_1"] = greatest(list(map(ref, aliases)))
        for rank in range(2, count + 1):
            below = [(exp.LT(this=ref(alias), expression=ref(f"rank_{rank - 1}")), ref(alias)) for alias in aliases]
            self._steps[f"rank_{rank}"] = {f"rank_{rank}": greatest([case([branch], whole(0)) for branch in below])}
        for rank in range(1, count + 1):
            remainder = exp.Mod(this=ref(f"rank_{rank}"), expression=whole(radix))
            code_text = self._named(remainder, ((len(codes) - code, codes[code]) for code in sorted(terms)))
            has_loss = exp.GTE(this=ref(f"rank_{rank}"), expression=whole(radix))
            self._outputs[f"reason_{rank}"] = case([(has_loss, code_text if terms else self._syntax.string(""))])

    def text(self, table: list[str], outputs: list[str]) -> str:
        """Each step passes on only the columns that later ones use."""
        final = [exp.Alias(this=ref(alias), alias=name(column)) for alias, column in self._kept.items()]
        for output in outputs:
            value = self._outputs[output]
            if self._card.fallback == "error" and output not in ("unseen", "segment"):
                value = case([(equal(ref("fallbacks"), whole(0)), value)])
            final.append(exp.Alias(this=value, alias=name(output)))
        selects = {"": final}
        for step, made in reversed(self._steps.items()):
            used = (column.name for value in selects[next(reversed(selects))] for column in value.find_all(exp.Column))
            wanted = dict.fromkeys(used)
            passed = [ref(alias) for alias in wanted if alias not in made]
            own = [exp.Alias(this=value, alias=exp.to_identifier(a)) for a, value in made.items() if a in wanted]
            selects[step] = passed + own or [exp.Alias(this=whole(1), alias=exp.to_identifier("one"))]
        places = dict(zip(("this", "db", "catalog"), map(name, reversed(table)), strict=False))
        origin: Node = exp.Table(**places, alias=exp.TableAlias(this=exp.to_identifier(SOURCE)))
        steps = []
        for step in self._steps:
            select = exp.Select(expressions=selects[step]).from_(origin, copy=False)
            for clause, rows in self._syntax.traits.fence:
                getattr(select, clause)(rows, copy=False)
            steps.append(exp.CTE(this=select, alias=exp.TableAlias(this=exp.to_identifier(f"fastcard_{step}"))))
            origin = exp.to_table(f"fastcard_{step}")
        query = exp.Select(expressions=final, with_=exp.With(expressions=steps)).from_(origin, copy=False)
        return self._syntax.written(query)
