import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.feature_extraction.text import TfidfVectorizer

import fastcard as fc
from fastcard.errors import CardError, DataError

THEMES = [["car", "engine", "tyres", "garage"], ["wedding", "ring", "venue", "dress"], list("信用卡债")]


@pytest.fixture(scope="module")
def notes():
    random = np.random.default_rng(0)
    texts = ["I need the " + " ".join(random.choice(THEMES[row % 3], 5)) for row in range(150)]
    return pl.DataFrame({"note": texts, "theme": np.arange(150) % 3})


@pytest.fixture(scope="module")
def topics(notes):
    return fc.prepare.fit_topics(notes.head(90), "note", topics=3)


def test_presence_and_length():
    result = fc.prepare.text_features(pl.LazyFrame({"a": [" pay off\ncards ", "信用卡", "  ", None]}), "a").collect()
    assert result.drop("a").rows() == [(True, 13, 3), (True, 3, 1), (False, 0, 0), (False, 0, 0)]
    with pytest.raises(DataError, match="'a_present'"):
        fc.prepare.text_features(result, "a")


def test_topics_recover_the_themes_of_new_rows(notes, topics):
    new = topics.transform(notes.tail(60))
    strongest = new.select(topics.features).to_numpy().argmax(axis=1)
    words = topics.table(words=4)["words"].to_list()
    assert all(set(words[topic]) == set(THEMES[theme]) for topic, theme in zip(strongest, new["theme"], strict=True))


def test_weights_are_those_of_scikit_learn(notes, topics):
    pattern = r"[\u4e00-\u9fff]|[a-z]{2,}"
    reference = TfidfVectorizer(token_pattern=pattern, sublinear_tf=True, min_df=2, stop_words="english")
    reference.fit(notes["note"].head(90))
    assert list(topics.words) == reference.get_feature_names_out().tolist()
    expected = reference.transform(notes["note"]) @ np.array(topics.loadings).T
    shouted = notes.with_columns(pl.col("note").str.to_uppercase())
    assert topics.transform(shouted).select(topics.features).to_numpy() == pytest.approx(expected)


def test_a_row_depends_on_itself_alone(notes, topics):
    assert_frame_equal(topics.transform(notes[7]), topics.transform(notes.lazy()).collect()[7], check_exact=True)
    odd = topics.transform(pl.DataFrame({"note": [None, "unheard of"]})).drop("note")
    assert odd.rows() == [(None,) * 3, (0,) * 3]
    assert topics.transform(notes.clear()).columns == [*notes.columns, *topics.features]


def test_saving_and_refitting(notes, topics, tmp_path):
    path = tmp_path / "topics.json"
    topics.save(path)
    assert fc.prepare.load_topics(path) == topics == fc.prepare.fit_topics(notes.head(90), "note", topics=3)
    path.write_text(path.read_text().replace('"car",', ""))
    with pytest.raises(CardError, match="one loading per word"):
        fc.prepare.load_topics(path)


@pytest.mark.parametrize("texts", [[None, None], ["car", "boat"], ["red car", "red car"]])
def test_too_little_text(texts):
    with pytest.raises(DataError, match="too few words"):
        fc.prepare.fit_topics(pl.DataFrame({"note": texts}), "note")
