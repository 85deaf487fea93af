"""Free text is found, and learned from beside the other columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from mlbench.models.common import text
from mlbench.models.common.preprocessing import Preprocessor
from mlbench.results.model_file import load_model, save_model

WORDS = ["seen", "near", "the", "old", "gate", "at", "dusk", "twice", "alone", "by", "river", "calling"]


@pytest.fixture
def notes():
    """The class needs both the remark and the number."""
    rng = np.random.default_rng(0)
    kinds, mass = rng.integers(2, size=300), rng.choice([-1, 1], 300) * (1 + rng.random(300))
    remarks = [" ".join(rng.permutation([*rng.choice(WORDS, 5), ["speckled", "crimson"][k]])) for k in kinds]
    return pd.DataFrame({"remark": remarks, "mass": mass, "species": 2 * kinds + (mass > 0)})


@pytest.mark.parametrize("scaling", ["standard", "range", "none"])
def test_text_is_learned_beside_numbers_and_saved(notes, load_file, tmp_path, scaling):
    data = load_file(notes)
    assert (
        data.facts["text"] == ["remark"]
        and data.X_test.remark.tolist() == notes.remark[data.test_ids].tolist()
    )
    pipeline = Pipeline([("prepare", Preprocessor(scaling)), ("model", LogisticRegression())])
    assert pipeline.fit(data.X_train, data.y_train).score(data.X_test, data.y_test) > 0.95
    save_model(tmp_path / "model.mlbench", pipeline, {})
    loaded, new = load_model(tmp_path / "model.mlbench")[0], notes.assign(remark=notes.remark.str.upper())
    np.testing.assert_allclose(loaded.predict_proba(new), pipeline.predict_proba(notes))
    assert len(loaded.predict(notes[:3].assign(remark=[None, "", "ζ"]))) == 3


def test_text_without_spaces_and_named_text(notes, read):
    letters = np.random.default_rng(0).integers(0x4E00, 0x4E40, (300, 12))
    assert read(notes.assign(remark=["".join(map(chr, row)) for row in letters])).facts["text"] == ["remark"]
    codes = notes.assign(remark=[f"{i:04}" for i in range(300)])
    assert read(codes, text="remark").X_train.remark[7] == "0007"


def test_a_few_long_answers_are_categories(notes, read):
    data = read(notes.assign(remark=["I do not agree at all", "I agree for the most part"] * 150))
    assert data.facts["text"] == [] and data.X_train.remark.dtype == "category"


def test_ngram_counts_match_scikit_learns(notes):
    texts = notes.remark[:20].tolist()
    theirs = CountVectorizer(analyzer="char", ngram_range=(1, 4)).fit_transform(f" {t} " for t in texts)
    ours = text._ngram_counts(texts)
    np.testing.assert_array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


def test_a_vector_does_not_depend_on_the_other_rows(notes, monkeypatch):
    texts = notes.remark.tolist()
    model, vectors = text.fit_text(texts)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    np.testing.assert_allclose(text.text_vectors(texts, model), vectors, atol=1e-5)
    np.testing.assert_allclose(text.text_vectors(texts[7:8], model), vectors[7:8], atol=1e-5)


def test_an_encoder_takes_the_place_of_the_hashing(notes, read):
    class Colours:
        def encode_texts(self, texts):
            return np.float32([["speckled" in cell, "crimson" in cell] for cell in texts])

    X = read(notes).X_train
    prepare = Preprocessor("range", text_encoder=Colours()).fit(X)
    prepare.check_state()
    assert np.array_equal(prepare.transform(X)[:, 1:], np.eye(2)[notes.species // 2])
