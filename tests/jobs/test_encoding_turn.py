"""Downloading and encoding in turns. The hub and its model are stand-ins."""

import threading

import numpy as np
import pytest
from huggingface_hub import constants
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from crowdwise.classifier import Classifier
from crowdwise.errors import EncoderError
from crowdwise.evaluation.local_service import throwaway_service
from crowdwise.jobs import encode, encoding_turn, turn_clock
from crowdwise.jobs.model_download import Download
from crowdwise.jobs.runner import run_next
from crowdwise.learning import embedding, minilm, model_file
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.items import ItemCreate
from crowdwise.simulation.dataset import Dataset
from tests.support import worlds
from tests.support.api import ok
from tests.support.contents import content, predict, teach
from tests.support.files import picture
from tests.support.hub import model_hub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with model_hub() as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(encoding_turn, "_download", Download())
        yield server
        server.answers.set()
        settle()


@pytest.fixture
def read(monkeypatch, hub):
    """Every text that the model is given. It knows that a jackpot is a prize."""
    seen = []

    def run(texts):
        seen.extend(texts)
        return np.array([["prize" in t or "jackpot" in t, len(t) / 100] for t in texts], "f4")

    monkeypatch.setattr(minilm, "_run", run)
    return seen


def settle():
    if encoding_turn._download._thread.is_alive():
        encoding_turn._download._thread.join()


def in_use(project):
    return project.state("text_encoder_in_use")[0]


def test_the_model_is_downloaded_once_and_only_for_texts(new_project, hub, read):
    numbers = new_project(text_encoder="auto")
    teach(numbers, "features")
    numbers.retrain()
    assert (hub.asked, in_use(numbers)) == (0, "none, since no item has text")

    first = new_project(text_encoder="auto", items=[{"id": "0", "text": "hello"}])
    first.retrain()
    assert in_use(first).endswith("until there are answers to choose by")
    asked, second = hub.asked, new_project(text_encoder="auto")
    teach(second, "text")
    second.retrain()
    assert hub.asked == asked > 0
    assert predict(second, {"text": "jackpot"})[0]["probabilities"]["spam"] > 0.6


def test_work_goes_on_while_the_texts_are_encoded(new_project, read, monkeypatch):
    minilm.download()
    monkeypatch.setattr(turn_clock, "TURN_SECONDS", 0)
    monkeypatch.setitem(encode.BATCH_SIZES, "text", 2)
    project = new_project(text_encoder="auto")
    teach(project, "text", 15)
    project.add({"id": "open", "text": "a prize"})
    database, job = project.server.database, ok(project.post("retrain"), 202)

    run_next(database)
    assert in_use(project) == "TF-IDF, while the sentence model is reading the texts (14 to go)"
    assert project.item("open")["label"] == "spam"
    assert project.hire().take()
    # A released client gives up on a job that seems never to have started.
    paused = ok(project.get(f"/jobs/{job['id']}"))
    assert (paused["state"], 0 < paused["progress"] < 1) == ("running", True)

    trained = project.state("trained_at")
    run_next(database)
    assert project.state("trained_at") == trained
    project.bring(("open", "first", "spam"))
    assert ok(project.post("retrain"), 202)["id"] == job["id"]
    run_next(database)
    assert project.state("trained_at") != trained

    other = ok(new_project(items=1).post("retrain"), 202)
    run_next(database)
    run_next(database)
    states = [ok(project.get(f"/jobs/{each['id']}"))["state"] for each in (other, job)]
    assert states == ["succeeded", "running"]
    project.run_jobs()
    assert ok(project.get(f"/jobs/{job['id']}"))["state"] == "succeeded"
    assert in_use(project).startswith("the sentence model")
    assert len(read) == 16


def test_a_simulation_gives_the_same_labels_however_slow_the_encoding(read, monkeypatch):
    minilm.download()
    monkeypatch.setitem(encode.BATCH_SIZES, "text", 4)
    # Neighbours are alike enough for their answers to be copied.
    texts = [f"you have won our great prize number {n // 2} of {n % 2}" for n in range(12)]
    items = [ItemCreate(id=str(n), text=text) for n, text in enumerate(texts)]
    dataset = Dataset("prizes", ["ham", "spam"], items, {item.id: "spam" for item in items})
    answers = [
        ImportedAnswer(item_id=str(n), annotator=f"simulated-{n % 4}", label=dataset.classes[n % 2])
        for n in range(12)
    ]

    def labels_with_turns_of(seconds):
        monkeypatch.setattr(turn_clock, "TURN_SECONDS", seconds)
        settings = {"text_encoder": "auto", "retrain_every": 0, "seed": 0}
        with throwaway_service() as service:
            project = worlds.start(service, dataset, [], "0", imported=answers, **settings)
            service.wait_for_job(service.retrain(project.id).id)
            assert "knowledge_base" in {row["source"] for row in service.answer_rows(project.id)}
            return worlds.labels(project)

    assert labels_with_turns_of(0) == labels_with_turns_of(3600)


def test_a_silent_network_holds_up_no_training(new_project, hub, read, monkeypatch):
    hub.answers.clear()
    monkeypatch.setattr(turn_clock, "TURN_SECONDS", 0)
    project = new_project(text_encoder="auto")
    teach(project, "text")
    ok(project.post("retrain"), 202)
    run_next(project.server.database)
    assert in_use(project) == "TF-IDF, while the sentence model is being downloaded (0%)"
    assert predict(project, {"text": "win a prize"})[0]["label"] == "spam"


def test_a_silent_picture_host_holds_up_no_training(new_project, new_endpoint, monkeypatch):
    host, speak = new_endpoint(), threading.Event()
    host.reply = lambda _: speak.wait(60) and (200, picture())
    monkeypatch.setenv("CROWDWISE_PICTURE_HOSTS", host.name)
    monkeypatch.setattr(turn_clock, "TURN_SECONDS", 3600)
    waiting = new_project([{"id": "0", "image_url": host.url}], image_encoder="pixels")
    other = new_project(items=1)
    paths = [f"/jobs/{ok(each.post('retrain'), 202)['id']}" for each in (waiting, other)]

    for _ in paths:
        run_next(other.server.database)
    assert [ok(other.get(path))["state"] for path in paths] == ["running", "succeeded"]
    assert waiting.state("trained_at") != (None,)

    speak.set()
    waiting.run_jobs()
    assert ok(other.get(paths[0]))["state"] == "succeeded"
    assert (len(host.received), waiting.state("warnings")) == (1, ([],))


def test_a_named_model_that_is_slow_to_come_holds_up_no_training(new_project, monkeypatch):
    given_up = threading.Event()

    def load(*_):
        given_up.wait(60)
        raise EncoderError("the hub is silent")

    monkeypatch.setattr(embedding, "neural_is_installed", lambda: True)
    monkeypatch.setattr(embedding, "load", load)
    monkeypatch.setattr(turn_clock, "TURN_SECONDS", 0)
    project = new_project(text_encoder="someone/slow")
    teach(project, "text")
    path = f"/jobs/{ok(project.post('retrain'), 202)['id']}"

    run_next(project.server.database)
    assert predict(project, {"text": "win a prize"})[0]["label"] == "spam"

    given_up.set()
    project.run_jobs()
    assert ok(project.get(path))["error"] == "the hub is silent; 'tfidf' stands in for it"


def test_with_no_network_the_project_says_so_works_on_and_recovers(new_project, hub, read):
    hub.status = 403
    project = new_project(text_encoder="auto", retrain_every=None)
    teach(project, "text")
    project.retrain()
    [warning] = project.state("warnings")[0]
    assert warning.startswith("texts are read with TF-IDF alone, for now: cannot download")
    assert in_use(project).startswith("TF-IDF, because")
    assert model_file.read(project.get("classifier").content)["version"] == 1

    hub.answers.clear()
    project.retrain()
    assert project.state("warnings", "retrain_job_id") == ([warning], None)

    hub.status = 200
    hub.answers.set()
    settle()
    project.run_jobs()
    assert project.state("warnings") == ([],)
    assert in_use(project).startswith("the sentence model")


def test_damaged_model_files_are_reported(new_project, hub):
    project = new_project(text_encoder="auto")
    teach(project, "text")
    project.retrain()
    assert "delete its folder under HF_HOME" in project.state("warnings")[0][0]


@pytest.mark.parametrize("strategy", ["auto", "agb", "majority-3"])
@pytest.mark.parametrize("kinds", ["text", "text features vector"])
def test_the_trained_model_the_server_and_the_file_agree(new_project, read, strategy, kinds):
    project = new_project(text_encoder="auto", strategy=strategy)
    teach(project, kinds)
    items = [content(kinds, n) for n in range(20, 24)]
    project.add(*(item | {"id": f"new-{n}"} for n, item in enumerate(items)))
    project.retrain()

    offline = Classifier(project.get("classifier").content).predict(items)
    trained = [project.item(f"new-{n}") for n in range(4)]
    for own, served, item in zip(offline, predict(project, *items), trained, strict=True):
        assert own.probabilities == served["probabilities"]
        assert own.probabilities == pytest.approx(item["probabilities"], abs=1e-4)


def test_progress_is_also_told_by_the_hubs_other_way_of_downloading(hub, monkeypatch):
    def by_xet(*_, tqdm_class=None, **__):
        state = {"total_bytes": 8, "total_bytes_completed": 2, "total_transfer_bytes_completed": 4}
        state |= {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1}
        bars = {"reconstruction_desc": "", "total": 8, "log_level": 0, "tqdm_class": tqdm_class}
        with XetDownloadProgressReporter(**bars) as reporter:
            reporter.update_progress(type("Report", (), state))

    monkeypatch.setattr("huggingface_hub.hf_hub_download", by_xet)
    shares = []
    minilm.download(shares.append)
    assert shares[:2] == [0.25, 0.5]


def test_a_process_that_remembers_encodes_each_text_once(read, monkeypatch):
    monkeypatch.setattr(minilm, "_remembered", None)
    minilm.remember()
    first, second = minilm.embed(["a", "prize"]), minilm.embed(["prize", "b", "a"])
    assert read == ["a", "prize", "b"]
    assert (second[[2, 0]] == first).all()
