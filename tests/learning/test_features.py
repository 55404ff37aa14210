import numpy as np
import pytest
from numpy.testing import assert_allclose

from crowdwise.learning import blend_members, near_duplicates
from crowdwise.learning.encoding import Encoder
from crowdwise.schemas.items import ItemCreate
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.skills import Skills
from tests.support.worlds import finish, labels


def test_numbers_are_standardised_and_categories_and_blanks_get_columns():
    rows = [{"size": 1, "kind": "x"}, {"size": 3, "kind": "x"}, {"size": None}, {"kind": "once"}]
    contents = [(None, row) for row in rows]
    assert Encoder.fit(contents).transform(contents).tolist() == [
        [-1, 1, 0],
        [1, 1, 0],
        [0, 0, 1],
        [0, 0, 1],
    ]


def test_terms_are_weighted_as_scikit_learn_weighs_them():
    texts = ["Win a PRIZE, a prize!", "", "lunch 你好", "a lunch unheard of"]
    encoder = Encoder.fit([(text, None) for text in texts[:-1]])
    matrix = encoder.transform([(text, None) for text in texts])
    assert_allclose(matrix.toarray(), encoder.terms.transform(texts).toarray())


def test_a_vocabulary_from_a_sample_covers_the_whole_file_and_its_few_texts():
    in_order = [("early word", None)] * 20_000 + [("late word", None)] * 1000
    mostly_blank = [(None, None)] * 100_000 + [("lone", None)]
    assert {"early", "late"} <= Encoder.fit(in_order).terms.vocabulary_.keys()
    assert Encoder.fit(mostly_blank).terms.vocabulary_.keys() == {"lone"}


@pytest.mark.parametrize(
    "texts",
    [
        ["the parcel is late", "my parcel is lost", "thanks for all"],
        ["我的包裹还没到", "包裹丢了", "非常感谢"],
        ["मेरा पार्सल नहीं आया", "पार्सल खो गया", "बहुत धन्यवाद"],
        ["พัสดุยังไม่มา", "พัสดุหาย", "ขอบคุณ"],
    ],
)
def test_texts_that_share_a_word_are_closer_in_any_script(texts):
    contents = [(text, None) for text in texts]
    matrix = Encoder.fit(contents).transform(contents)
    similarity = (matrix @ matrix.T).toarray()[0]
    assert similarity[1] > 0.05 + similarity[2]


ODD_CONTENT = {
    "punctuation only": lambda row: {"text": "?!"},
    "one constant": lambda row: {"features": {"x": 0.1}},
    "all blank": lambda row: {"features": {"x": None}},
    "huge and tiny": lambda row: {"features": {"x": (-1) ** row * 1e100, "y": row * 1e-300}},
    "mixed types": lambda row: {"features": {"x": [1, "one", None, True][row % 4]}},
    "text and features": lambda row: {"text": f"word{row % 2}", "features": {"x": row}},
    "some have none": lambda row: {"text": f"word{row % 2}"} if row % 3 else {},
}


@pytest.mark.parametrize(
    "strategy", ["auto", pytest.param("clara", marks=pytest.mark.neural), "agb"]
)
@pytest.mark.parametrize("content", ODD_CONTENT)
def test_odd_content_still_trains(service, strategy, content):
    items = [ItemCreate(id=str(row), **ODD_CONTENT[content](row)) for row in range(24)]
    dataset = Dataset("odd", ["a", "b"], items, {item.id: "ab"[int(item.id) % 2] for item in items})
    crowd = [Skills(dataset, 0).uniform(f"simulated-{k}", 1, 1.0) for k in range(3)]

    project, _ = finish(
        service, dataset, crowd, 72, strategy=strategy, retrain_every=0, gold=["0", "1"]
    )

    assert {id_: row["label"] for id_, row in labels(project).items()} == dataset.truth


@pytest.mark.parametrize("shape", [(12, 3), (6, 20)])
def test_ridge_predicts_each_row_without_its_own_label(shape):
    rng = np.random.default_rng(0)
    design, weights = rng.normal(size=shape), rng.uniform(0.2, 1, shape[0])
    targets = design[:, :2] + rng.normal(size=(shape[0], 2)) * 0.1
    nudged = targets.copy()
    nudged[0] += 1e-4

    before, after = (
        blend_members.ridge(design, each, weights).held_out for each in (targets, nudged)
    )

    assert_allclose(after[0], before[0], atol=1e-10)
    assert np.abs(after[1:] - before[1:]).max() > 1e-7


def test_near_duplicates_are_found_among_more_rows_than_are_compared_at_once():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 30)).astype(np.float32)
    rows[4900:] = rows[:100] + rng.normal(size=(100, 30)) * 0.03

    found = set(zip(*near_duplicates.find(rows, 0.99, seed=0).nonzero(), strict=True))

    twins = {(row, row + 4900) for row in range(100)}
    assert len(found & twins) >= 98
    assert len(found) == 2 * len(found & twins)
