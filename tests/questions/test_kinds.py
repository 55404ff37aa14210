"""What every aggregated kind must do."""

import numpy as np
import pytest

from crowdwise.questions.form import Form
from tests.support.questions import BETTER, SEVERITY, TEAM, TOPICS

MANY_TAGS = TOPICS | {"name": "many", "classes": [f"tag {n}" for n in range(300)]}
ASKED = [TOPICS, MANY_TAGS, SEVERITY, TEAM, BETTER]


def question_of(asked):
    return Form([{"classes": [], "required": True, "prompt": ""} | asked]).question()


@pytest.mark.parametrize("asked", ASKED, ids=lambda asked: asked["name"])
def test_a_value_is_the_same_as_a_code_as_words_and_as_variables(asked):
    question, rng = question_of(asked), np.random.default_rng(0)
    labels = rng.integers(question.class_count, size=(20, question.variables))

    codes = question.join(labels)

    assert question.split(codes).tolist() == labels.tolist()
    decided, confidence = question.decide(question.certain(codes))
    assert (question.join(decided), confidence.tolist()) == (codes, [1] * 20)
    for code in codes:
        assert question.code(question.from_words(question.words(code))) == code
        assert question.mirrored(question.mirrored(code)) == code
        assert question.is_code(code)
        assert question.credit(code, code) == 1
        assert question.stratum(code) < len(question.classes)


def test_a_rating_is_the_median_and_tags_are_as_sure_as_all_of_them_together():
    rating = question_of(SEVERITY).decide(np.array([[0.4, 0, 0.2, 0.1, 0.3]]))
    tags = question_of(TOPICS).decide(np.array([[0.9, 0.1, 0.2, 0.8, 0.5, 0.5]]))

    assert (rating.labels.tolist(), rating.confidence.tolist()) == ([[2]], [0.2])
    assert tags.labels.tolist() == [[0, 1, 0]]
    assert tags.confidence == pytest.approx(0.9 * 0.8 * 0.5)
