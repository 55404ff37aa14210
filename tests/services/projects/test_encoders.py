import subprocess
import sys

import pytest

from crowdwise.jobs import encode, snapshot
from crowdwise.jobs.runner import run_pending
from crowdwise.learning import embedding
from crowdwise.learning.embedding import IMAGE_MODEL, SENTENCE_MODEL
from tests.support.api import ok, refused
from tests.support.contents import content, picture, predicted_labels, sent, teach


@pytest.fixture
def encoded(monkeypatch):
    """Every picture that the real encoder is given."""
    seen, real = [], embedding.of_picture
    monkeypatch.setattr(
        embedding, "of_picture", lambda *given: (seen.append(given), real(*given))[1]
    )
    return seen


@pytest.mark.neural
def test_the_defaults_are_stored_when_a_project_is_made(new_project, monkeypatch):
    monkeypatch.delenv("CROWDWISE_TEXT_ENCODER")
    first = new_project()
    monkeypatch.setenv("CROWDWISE_TEXT_ENCODER", SENTENCE_MODEL)
    monkeypatch.setenv("CROWDWISE_IMAGE_ENCODER", "pixels")
    assert new_project().state("text_encoder", "image_encoder") == (SENTENCE_MODEL, "pixels")
    assert first.state("text_encoder", "image_encoder") == ("auto", IMAGE_MODEL)


def test_without_the_extra_a_model_is_refused_and_the_defaults_need_none(new_project, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.delenv("CROWDWISE_TEXT_ENCODER")
    project = new_project()
    assert project.state("text_encoder", "image_encoder") == ("auto", "pixels")
    assert refused(project.patch(text_encoder="intfloat/e5-small-v2"), 422, "`neural` extra")
    assert refused(project.patch(image_encoder="auto"), 422, "`neural` extra")
    assert refused(project.patch(text_encoder="Auto"), 422, "give 'tfidf', 'auto'")
    ok(project.patch(text_encoder=SENTENCE_MODEL))
    assert refused(project.patch(text_encoder="TF-IDF"), 422, "give 'tfidf'")


@pytest.mark.neural
def test_changing_an_encoder_retrains(new_project):
    project = new_project(items=1)
    ok(project.patch(retrain_every=None))
    assert project.state("retrain_job_id") == (None,)
    assert ok(project.patch(image_encoder="pixels"))["retrain_job_id"]


@pytest.mark.neural
def test_the_default_model_gives_the_same_vectors_with_and_without_torch():
    texts = ["Lunch at noon?", "word after word " * 200, "Привет, 世界 🙂", " ", "Lunch at one?"]
    by_torch = embedding.of_texts(SENTENCE_MODEL, texts)
    assert embedding.of_texts("auto", texts) == pytest.approx(by_torch, abs=1e-5)


@pytest.mark.slow
def test_the_default_needs_no_torch_to_use_a_downloaded_classifier(new_project, tmp_path):
    project = new_project(text_encoder="auto")
    teach(project, "text")
    project.retrain()
    (file := tmp_path / "classifier.zip").write_bytes(project.get("classifier").content)
    script = (
        "import sys; from crowdwise.classifier import Classifier\n"
        "found = Classifier.load(sys.argv[1]).predict([{'text': 'jackpot'}, {'text': 'dinner'}])\n"
        "print(*(each.label for each in found), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, file]) == b"spam ham False\n"


@pytest.mark.slow
@pytest.mark.parametrize("encoder", ["auto", SENTENCE_MODEL])
def test_a_sentence_model_knows_words_that_no_item_has(new_project, encoder):
    texts = {
        "spam": ["You won a cash prize", "Claim your free money", "Lottery winner, act now"],
        "ham": ["Lunch at noon?", "Shall we eat together", "Dinner is at seven"],
    }
    items = [{"id": t, "text": t, "gold": label} for label in texts for t in texts[label]]
    project = new_project(items=[*items, {"id": "blank", "text": ""}], text_encoder=encoder)
    project.retrain()
    asked = [{"text": "jackpot reward"}, {"text": "breakfast tomorrow"}]
    assert predicted_labels(project, *asked) == ["spam", "ham"]
    assert project.item("blank")["source"] == "none"


@pytest.mark.neural
def test_an_image_model_tells_pictures_apart_whatever_their_shape(new_project):
    project = new_project(image_encoder=IMAGE_MODEL)
    teach(project, "picture", 4)
    project.retrain()
    asked = [
        content("picture", 6),
        content("picture", 7),
        {"picture": picture("ham", 0, (1, 9000))},
    ]
    assert predicted_labels(project, *asked)[:2] == ["spam", "ham"]


@pytest.mark.neural
def test_a_model_that_cannot_be_loaded_is_reported_and_the_work_goes_on(new_project, tmp_path):
    project = new_project(text_encoder=str(tmp_path))
    teach(project, "text")
    project.add({"id": "open", "text": "win a prize"})
    job = ok(project.post("retrain"), 202)
    run_pending(project.server.database)

    error = ok(project.get(f"/jobs/{job['id']}"))["error"]
    assert error.startswith(f"text_encoder: cannot use the model '{tmp_path}'")
    assert project.state("warnings") == ([f"the last retrain failed: {error}"],)
    assert project.item("open")["label"] == "spam"
    assert project.hire().take()


def test_an_item_is_encoded_once_even_if_the_job_stops(new_project, encoded, monkeypatch):
    project = new_project(image_encoder="pixels")
    teach(project, "picture", 6)
    monkeypatch.setitem(encode.BATCH_SIZES, "picture", 4)

    with project.server.database.read() as db:
        item_ids = encode.pending(db, project.id, "picture", "pixels")
    next(encode.in_batches(project.server.database, "picture", "pixels", item_ids))
    assert len(encoded) == 4
    project.retrain()
    assert len(encoded) == 6
    project.add(sent(project, content("picture", 8)) | {"id": "new"})
    project.retrain()
    assert (len(encoded), project.item("new")["label"]) == (7, "spam")


def test_items_may_each_hold_another_kind_of_content(new_project):
    kinds = ["text", "features", "picture", "vector"]
    project = new_project(items=[{"id": "bare"}], image_encoder="pixels")
    gold = [{"id": str(n), "gold": ("spam", "ham")[n % 2]} for n in range(48)]
    project.add(*(sent(project, content(kinds[n // 12], n)) | g for n, g in enumerate(gold)))
    project.retrain()
    asked = [content(kind, n) for kind in kinds for n in (100, 101)]
    assert predicted_labels(project, *asked) == ["spam", "ham"] * 4
    assert project.item("bare")["source"] == "none"
    assert refused(project.post("predict", items=[{"vector": [1.0]}]), 422, "has 1 numbers")
    assert refused(project.post("predict", items=[{"picture": "0" * 64}]), 422, "no picture")


def test_vectors_far_from_the_origin_are_not_all_taken_for_duplicates(new_project):
    project = new_project(items=[{"id": str(n)} | content("vector", n) for n in range(4)])
    project.add({"id": "twin"} | content("vector", 0))
    project.bring(("0", "first", "spam"), ("1", "first", "ham"))
    project.retrain()
    copies = [a["item_id"] for a in project.export("answers") if a["source"] == "knowledge_base"]
    assert copies == ["twin"]


def test_a_retrain_leaves_out_withdrawn_items_and_copies_of_their_answers(new_project):
    texts = {"gone": "win a prize", "twin": "win a prize", "kept": "lunch at noon"}
    project = new_project(items=[{"id": name, "text": text} for name, text in texts.items()])
    project.bring(("gone", "first", "spam"), ("kept", "first", "ham"))
    project.retrain()
    ok(project.patch("items/gone", withdrawn=True))
    taken = snapshot.take(project.server.database, project.id)
    [data] = taken.data
    assert (len(data.pool), data.answers.label.tolist()) == (2, [[1]])
    assert (len(data.copies), len(taken.outdated_copies)) == (0, 1)


def test_the_api_starts_without_torch_or_scikit_learn():
    script = "import sys, crowdwise.api.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "onnxruntime", "huggingface_hub", "sklearn", "transformers"} & set(loaded)
