"""Features from free text: whether it is there, how long it is, and what it is about."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastcard.atomic import PathLike, write_bytes
from fastcard.checks import whole_number
from fastcard.data.preparation.arguments import (
    Frame,
    extended,
    free_text,
    names_of,
    refuse_clashes,
    row_bits,
    shaped_like,
)
from fastcard.data.table import Data, RawTable, open_table
from fastcard.errors import CardError, DataError, import_extra, require

_MOST_TEXTS = 50_000
# Two or more letters make a word, but Chinese is written without spaces, so each of its characters is one.
_WORD = r"[\u4e00-\u9fff]|[^\W\d_\u4e00-\u9fff]{2,}"


def text_features(data: Data, columns: Sequence[str] | str) -> Frame:
    """The data with `<column>_present`, `<column>_length` (characters) and `<column>_words` added for each column."""
    table, added = open_table(data), {}
    for name in names_of(columns):
        text = free_text(table, name)
        added[f"{name}_present"] = text.is_not_null()
        added[f"{name}_length"] = text.str.len_chars().fill_null(0)
        added[f"{name}_words"] = text.str.count_matches(r"\S+").fill_null(0)
    refuse_clashes(added, table.schema, "Rename or drop it.")
    return _with_columns(data, table, [values.alias(name) for name, values in added.items()])


class Topics(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Topics of one text column, from `fit_topics`."""

    column: str
    words: tuple[str, ...]
    rarities: tuple[float, ...]
    """Each word's inverse document frequency."""
    loadings: tuple[tuple[float, ...], ...]
    """For each topic, a unit vector over the words."""

    def __post_init__(self) -> None:
        sizes = {len(self.words), len(set(self.words)), len(self.rarities), *map(len, self.loadings)}
        require(bool(self.words and self.loadings) and len(sizes) == 1, "Each topic needs one loading per word.")

    def __repr__(self) -> str:
        return f"Topics({self.column!r}: {len(self.loadings)} topics over {len(self.words):,} words)"

    @property
    def features(self) -> list[str]:
        return [f"{self.column}_topic_{number + 1}" for number in range(len(self.loadings))]

    def table(self, words: int = 8) -> pl.DataFrame:
        """Each `feature` with its heaviest `words`."""
        ranked = [[at for at in np.argsort(topic)[::-1][:words] if topic[at] > 0] for topic in self.loadings]
        return pl.DataFrame({"feature": self.features, "words": [[self.words[at] for at in top] for top in ranked]})

    def transform(self, data: Data) -> Frame:
        """The data with a column per topic: the cosine between it and the text, or null where there is no text.

        A projection, unlike solving for the topics' mixture, gives a row the same values in any company.
        """
        table = open_table(data)
        refuse_clashes(self.features, table.schema, "Rename or drop it.")
        dtype = pl.Struct(dict.fromkeys(self.features, pl.Float64))
        topics = free_text(table, self.column).map_batches(partial(_cosines, self), dtype, is_elementwise=True)
        return _with_columns(data, table, [topics.alias(self.features[0])]).unnest(self.features[0])

    def save(self, path: PathLike) -> None:
        write_bytes(path, msgspec.json.encode(self))


def fit_topics(data: Data, column: str, *, topics: int = 8, max_words: int = 2_000, seed: int = 0) -> Topics:
    """Find topics by non-negative factorisation of the TF-IDF weights of up to 50,000 texts. Give it training rows."""
    for option, value, least in (("topics", topics, 1), ("max_words", max_words, 1), ("seed", seed, 0)):
        whole_number(option, value, least, 2**32 - 1)
    table = open_table(data)
    present = table.frame.select(text=free_text(table, column)).with_row_index("row").drop_nulls()
    texts = present.bottom_k(_MOST_TEXTS, by=row_bits(pl.col("row"), seed)).sort("row").collect()["text"]
    stop_words = import_extra("sklearn.feature_extraction.text", "sklearn").ENGLISH_STOP_WORDS
    found = _words(texts).collect()
    common = (
        found.group_by("word")
        .agg(uses=pl.len(), texts=pl.col("row").n_unique())
        .filter(pl.col("texts") > 1, ~pl.col("word").is_in(list(stop_words)))
        .top_k(max_words, by=["uses", "word"], reverse=[False, True])
        .sort("word")
    )
    if min(len(texts), common.height) < topics:
        raise DataError(
            f"The {len(texts):,} texts in {column!r} share too few words for {topics} topics. Ask for fewer topics."
        )
    rarities = 1 + np.log((1 + len(texts)) / (1 + common["texts"].to_numpy()))
    weights = _tf_idf(found.lazy(), len(texts), pl.Enum(common["word"]), rarities)
    factoriser = import_extra("sklearn.decomposition", "sklearn").NMF
    loadings = factoriser(topics, init="nndsvda", max_iter=1_000, tol=1e-3, random_state=seed).fit(weights).components_
    loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-300)
    return Topics(column, tuple(common["word"]), tuple(rarities.tolist()), tuple(map(tuple, loadings.tolist())))


def load_topics(path: PathLike) -> Topics:
    """Read what `Topics.save` wrote."""
    try:
        return msgspec.json.decode(Path(path).expanduser().read_bytes(), type=Topics)
    except (OSError, msgspec.DecodeError) as error:
        raise CardError(f"Cannot load topics from {path}: {error}") from error


def _with_columns(data: Data, table: RawTable, added: list[pl.Expr]) -> Frame:
    rows = extended(data, table)
    if rows is table.frame:
        return shaped_like(data, table, rows.with_columns(added))
    # The new columns come from the text as it was written, which reading may turn into numbers.
    return shaped_like(data, table, pl.concat([rows, table.frame.select(added)], how="horizontal"))


def _words(texts: pl.Series) -> pl.LazyFrame:
    """Each `word` that is used, with its text's `row`, in order."""
    words = pl.col("text").str.to_lowercase().str.extract_all(_WORD)
    return pl.LazyFrame({"text": texts}).with_row_index("row").select("row", word=words).explode("word").drop_nulls()


def _tf_idf(words: pl.LazyFrame, texts: int, known: pl.Enum, rarities: NDArray[np.float64]) -> Any:
    """A sparse row of unit length for each text: (1 + ln(uses)) * rarity."""
    from scipy.sparse import csr_array

    found = words.select("row", pl.col("word").cast(known, strict=False).to_physical()).drop_nulls().collect()
    rows, places = (column.to_numpy().astype(np.int32) for column in found)
    weights = csr_array((np.ones(len(rows)), (rows, places)), (texts, len(rarities)))
    values, owners = (1 + np.log(weights.data)) * rarities[weights.indices], weights.tocoo().row
    weights.data = values / np.sqrt(np.bincount(owners, values * values))[owners]
    return weights


def _cosines(topics: Topics, texts: pl.Series) -> pl.Series:
    weights = _tf_idf(_words(texts), len(texts), pl.Enum(topics.words), np.array(topics.rarities))
    cosines = weights @ np.array(topics.loadings).T
    cosines[texts.is_null().to_numpy()] = np.nan
    return pl.DataFrame(dict(zip(topics.features, cosines.T, strict=True)), nan_to_null=True).to_struct()
