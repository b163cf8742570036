"""Opening a saved card."""

from typing import Any

import msgspec

from fastcard.atomic import PathLike
from fastcard.card.scorecard import FORMAT_VERSION, Scorecard
from fastcard.storage import load_value


def load(path: PathLike) -> Scorecard:
    """Open a card that `card.save` wrote."""
    return load_value(path, Scorecard, "scorecard", FORMAT_VERSION, records=["development"])


def card_schema() -> dict[str, Any]:
    """The JSON Schema of a saved card."""
    schema = msgspec.json.schema(Scorecard)
    for definition in schema["$defs"].values():
        definition.pop("description", None)
        if definition["title"] not in ("Bin", "Development", "Outcome"):  # no score depends on these
            definition["required"] = [name for name in definition["properties"] if name != "spent"]
        for field in definition["properties"].values():
            field.pop("default", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
