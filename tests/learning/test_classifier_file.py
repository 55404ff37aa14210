import csv
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from crowdwise.classifier import Classifier
from crowdwise.cli.main import app
from crowdwise.errors import InvalidError
from crowdwise.learning import model_file
from tests.support.api import ok, refused
from tests.support.contents import content, picture, predict, sent, teach

VERSION_1 = Path(__file__).parent / "version_1"


def crowdwise(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def table(predictions):
    return [list(dict(each)["probabilities"].values()) for each in predictions]


@pytest.mark.parametrize("strategy", ["auto", "agb", "majority-3"])
@pytest.mark.parametrize("kinds", ["text features", "features picture vector"])
def test_the_trained_model_the_server_and_the_file_agree(new_project, strategy, kinds):
    classes = ["spam", "unseen", "ham"]
    project = new_project(classes=classes, strategy=strategy, image_encoder="pixels")
    teach(project, kinds)
    items = [content(kinds, n) for n in range(20, 24)]
    project.add(*(sent(project, item) | {"id": f"new-{n}"} for n, item in enumerate(items)))
    project.retrain()

    offline = Classifier(project.get("classifier").content).predict(items)

    assert [each.label for each in offline] == ["spam", "ham"] * 2
    assert table(offline) == table(predict(project, *items))
    assert_allclose(table(offline), table(project.item(f"new-{n}") for n in range(4)), atol=1e-4)


def test_the_download_has_the_present_names_and_labels_a_file(new_project, tmp_path):
    project = new_project()
    assert refused(project.get("classifier"), 409, "no classifier")
    teach(project, "text features")
    project.retrain()
    ok(project.patch("classes/spam", name="junk"))
    model, file = tmp_path / "classifier.zip", tmp_path / "new.csv"
    file.write_text("id;Text;Size;day;note\n007;win a prize;0,5;a;x\n7;lunch;8;b;y\n")

    server = ["--project", project.id, "--url", project.url, "--token", project.token]
    assert crowdwise("download-classifier", model, *server).exit_code == 0
    rows = list(csv.DictReader(io.StringIO(crowdwise("predict", model, file).stdout)))

    assert [(row["id"], row["label"]) for row in rows] == [("007", "junk"), ("7", "ham")]
    [served] = predict(project, {"text": "win a prize", "features": {"size": 0.5, "day": "a"}})
    assert float(rows[0]["probability.junk"]) == pytest.approx(served["probabilities"]["junk"])


def test_a_folder_of_pictures_is_labelled(tmp_path):
    folder, output = tmp_path / "new", tmp_path / "labels.jsonl"
    folder.mkdir()
    for label in ("ham", "spam"):
        (folder / f"{label}.png").write_bytes(picture(label))
    result = crowdwise("predict", VERSION_1 / "sparse.zip", folder, "--output", output)
    assert result.exit_code == 0, result.output
    assert [json.loads(row)["label"] for row in output.read_text().splitlines()] == ["ham", "spam"]


def test_a_file_with_nothing_that_the_classifier_reads_is_refused(tmp_path):
    (file := tmp_path / "new.csv").write_text("id,text\n1,hello\n")
    result = crowdwise("predict", VERSION_1 / "dense.zip", file)
    assert result.exit_code == 1
    assert "nothing that this classifier reads (features, vector)" in result.stderr


@pytest.mark.parametrize("name", ["sparse", "dense"])
def test_files_of_version_1_predict_as_they_did(name):
    """Never write these files again: users hold others like them."""
    case = json.loads((VERSION_1 / "expected.json").read_text())[name]
    items = [item | {"picture": VERSION_1 / "picture.png"} for item in case["items"]]
    found = Classifier.load(VERSION_1 / f"{name}.zip").predict(items)
    assert_allclose(table(found), case["probabilities"], atol=1e-5)


def changed(good, **fields):
    return model_file.write(model_file.read(good) | fields)


LOOP = {"branches": np.zeros((3, 1), int), "thresholds": np.zeros(1), "leaves": np.zeros((1, 2))}
BAD_FILES = {
    "empty": (lambda good: b"", "not a crowdwise classifier"),
    "a pickle": (lambda good: pickle.dumps({}), "not a crowdwise classifier"),
    "cut short": (lambda good: good[: len(good) // 2], "cut short"),
    "overwritten": (lambda good: good[:70] + b"????" + good[74:], "damaged"),
    "newer": (lambda good: changed(good, version=5), "upgrade crowdwise"),
    "mismatched": (lambda good: changed(good, classes=["one"]), "damaged"),
    "endless": (lambda good: changed(good, model={"kind": "forest", "trees": [LOOP]}), "loop"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_damaged_or_foreign_file_is_refused(fault):
    spoil, cause = BAD_FILES[fault]
    with pytest.raises(InvalidError, match=cause):
        Classifier(spoil((VERSION_1 / "dense.zip").read_bytes()))
