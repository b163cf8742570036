"""The flags and the output that `evaluate` and `monitor` share."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from fastcard.atomic import write_bytes
from fastcard.cli.output import say
from fastcard.errors import require
from fastcard.validation.results import Result
from fastcard.validation.tallying.rows import Labels


@Parameter(name="*", group="Outcome and weight")
@dataclass(frozen=True)
class Outcomes:
    """
    Args:
        target: The column of outcomes, if not the card's own.
        bad: The outcomes that are bad, if not the card's own.
        good: The outcomes that are good; any others are set aside. "rest" takes them all.
        weight: The column of sampling weights, if not the card's own.
        no_weight: Weigh every row equally, though the card was fitted with weights.
    """

    target: str | None = None
    bad: list[str] | None = None
    good: list[str] | None = None
    weight: str | None = None
    no_weight: bool = False

    def labels(self) -> Labels:
        require(not (self.no_weight and self.weight), "Give --weight or --no-weight, not both.")
        return Labels(target=self.target, bad=self.bad, good=self.good, weight=False if self.no_weight else self.weight)


OWN = Outcomes()


def deliver(result: Result, out: Path | None, json: bool) -> None:
    if out is not None:
        write_bytes(out, f"{result.to_json()}\n".encode())
    say(*(result.to_json() if json else repr(result)).split("\n"))
