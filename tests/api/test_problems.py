import numpy as np

from crowdwise.learning import pixels
from tests.support.api import refused
from tests.support.contents import content, sent, teach


def test_a_narrower_refusal_gets_the_status_of_its_kind(new_project, monkeypatch):
    project = new_project(image_encoder="pixels")
    teach(project, "picture")
    project.retrain()
    monkeypatch.setattr(pixels, "embed", lambda _: np.ones(3))

    reply = project.post("predict", items=[sent(project, content("picture", 20))])

    assert refused(reply, 409, "the picture model is not the one that the classifier learned on")
