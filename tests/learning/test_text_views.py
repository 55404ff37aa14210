import numpy as np
import pytest

from crowdwise.learning import blend, model_file, stored_models
from crowdwise.learning.embedding import AUTO, Encoders
from crowdwise.learning.item_pool import Pool
from crowdwise.learning.predictor import Predictor
from crowdwise.questions.form import Form

COUNT, TAUGHT = 900, 600


def world(telling: set[str]):
    """Each view that is `telling` shows the class of most items, and any other is noise."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=COUNT)

    def shown(view):
        knows = rng.random(COUNT) < (0.7 if view in telling else 0)
        return np.where(knows, truth, rng.integers(3, size=COUNT))

    texts = [(f"topic{label} filler{rng.integers(20)}", None) for label in shown("words")]
    vectors = np.eye(8)[shown("sentences")] + rng.normal(0, 0.1, (COUNT, 8))
    return Pool(texts, 0, {"text": vectors}), truth


def trained(kind, pool, truth, count=TAUGHT):
    labels = np.eye(3)[truth[:count]]
    return blend.train(kind, pool, np.arange(count), labels, labels)[0]


@pytest.mark.parametrize("telling", [{"words"}, {"sentences"}, {"words", "sentences"}])
def test_only_the_views_that_predict_held_out_answers_are_kept(telling):
    pool, truth = world(telling)
    classify = trained("blend", pool, truth)
    assert stored_models.views_read(classify.describe()) == telling
    assert np.mean(classify(pool.matrix[TAUGHT:]).argmax(axis=1) == truth[TAUGHT:]) > 0.7

    file = Predictor(
        Form.of_classes("abc"), [], Encoders(AUTO), pool.encoder, [classify.describe()]
    ).to_bytes()
    stored = model_file.read(file)
    expected = (2, "auto") if "sentences" in telling else (1, "tfidf")
    assert (stored["version"], stored["encoders"]["text"]) == expected


@pytest.mark.parametrize("view", ["words", "sentences"])
def test_a_forest_reads_the_better_view(view):
    pool, truth = world({view})
    assert stored_models.views_read(trained("extra-trees", pool, truth).describe()) == {view}


@pytest.mark.parametrize("count", [2, 10])
def test_a_few_answers_drop_neither_view(count):
    pool, truth = world({"words"})
    assert len(stored_models.views_read(trained("blend", pool, truth, count).describe())) == 2


def test_texts_that_the_model_cannot_tell_apart_are_not_duplicates():
    texts = ["สวัสดีครับ", "ขอบคุณมาก", "ราคาเท่าไร", "ขอบคุณมาก", "hello"]
    pool = Pool([(text, None) for text in texts], 0, {"text": np.eye(2)[[0, 0, 0, 0, 1]]})
    assert np.transpose(pool.neighbours(0.8, cosine=False).nonzero()).tolist() == [[1, 3], [3, 1]]
