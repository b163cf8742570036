"""Opening a saved card."""

from typing import Any

import msgspec

from fastcard.atomic import PathLike
from fastcard.card.scorecard import FORMAT_VERSION, Scorecard
from fastcard.storage import load_value


def load(path: PathLike) -> Scorecard:
    """Open a card that `card.save` wrote."""
    return load_value(path, Scorecard, "scorecard", FORMAT_VERSION)


def card_schema() -> dict[str, Any]:
    """The JSON Schema of a saved card."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Scorecard)}
