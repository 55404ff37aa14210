import csv
import random

import pytest
from typer.testing import CliRunner

from crowdwise.cli.main import app

HEADER = "item,annotator,label\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options):
        (tmp_path / "answers.csv").write_text(content)
        return CliRunner().invoke(app, ["aggregate", "answers.csv", *options])

    return run


@pytest.fixture
def tables(run, tmp_path):
    def tables(content, *options):
        result = run(content, "--out", "labels.csv", "--annotators", "people.csv", *options)
        assert result.exit_code == 0, result.output
        labels, people = (
            list(csv.DictReader((tmp_path / name).read_text().splitlines()))
            for name in ("labels.csv", "people.csv")
        )
        return {row["id"]: row for row in labels}, {row["annotator"]: row for row in people}

    return tables


def crowd():
    """Three careful annotators and four who guess. Even items are x."""
    rng = random.Random(0)
    return [
        f"{item},w{person},{'xy'[(item + (rng.random() > accuracy)) % 2]}\n"
        for item in range(100)
        for person, accuracy in enumerate([0.95] * 3 + [0.5] * 4)
    ]


def test_careful_annotators_are_found_and_believed(tables):
    labels, people = tables(HEADER + "".join(crowd()))
    assert sum(row["label"] == "xy"[int(item) % 2] for item, row in labels.items()) >= 97
    assert set(list(people)[:3]) == {"w0", "w1", "w2"}


def test_the_order_of_rows_changes_nothing(tables):
    assert tables(HEADER + "".join(crowd())) == tables(HEADER + "".join(reversed(crowd())))


def test_a_tie_is_reported(run, tables):
    content = HEADER + "a,w1,x\na,w2,y\n"
    row = tables(content)[0]["a"]
    assert (row["tied"], row["confidence"]) == ("true", "0.5")
    assert "Tied: 1." in run(content).output


def test_gold_shows_whom_to_believe(tables):
    rows = [f"g{n},{'xy'[n % 2]},{'xy'[n % 2]},{'yx'[n % 2]}\n" for n in range(10)]
    labels, people = tables(
        "id,gold,w1,w2\n" + "".join(rows) + "a,,y,x\nb,,,\n", "--layout", "wide"
    )
    assert [labels[item]["source"] for item in ("g0", "a", "b")] == ["gold", "crowd", "none"]
    assert (labels["a"]["label"], labels["a"]["tied"]) == ("y", "false")
    assert [people[name]["gold_correct"] for name in ("w1", "w2")] == ["10", "0"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,w1,w2\na,x,y\n", [], "--layout wide"),
        (HEADER + "a,w1,x\n", [], "--class"),
        (HEADER + "a,w1,z\n", ["--class", "x", "--class", "y"], "line 2: 'z'"),
        (HEADER + "a,w1,x\n", ["--out", "labels.txt"], "must end in"),
        (HEADER + "a,w1,x\n", ["--out", "answers.csv"], "different files"),
    ],
)
def test_a_refusal_gives_the_way_out(run, content, options, cause):
    result = run(content, *options)
    assert result.exit_code == 1
    assert cause in result.output


def test_tags_and_ratings_are_taken_one_question_at_a_time(run, tables):
    said = ["bug;login,1", "bug;login,10", "bug,3"]
    rows = "item,annotator,topics,severity\n" + "".join(
        f"{item},w{person},{',3' if item % 2 else each}\n"
        for item in range(6)
        for person, each in enumerate(said)
    )

    labels, _ = tables(rows, "--kind", "tags")
    assert (labels["0"]["label"], labels["1"]["label"]) == ("bug;login", "[]")
    labels, _ = tables(rows, "--kind", "rating")
    assert labels["1"]["label"] == "3"
    assert list(labels["1"])[-3:-1] == ["probability.9", "probability.10"]
    in_words = run(HEADER + "1,a,low\n1,b,high\n", "--kind", "rating")
    assert "with --class" in " ".join(in_words.output.split())
