import pytest

from crowdwise.errors import InvalidError
from crowdwise.simulation.dataset import read_dataset
from crowdwise.simulation.recorded import read_recording

ANSWERS = "item,annotator,label\n007,w1,NA\n7,w1,None\n7,w2,NA\n"


def dataset(folder, content, **options):
    (folder / "data.csv").write_text(content)
    return read_dataset(folder / "data.csv", **options)


def recording(folder, **files):
    for name, content in {"items": "id\n007\n7\n", "answers": ANSWERS, **files}.items():
        (folder / f"{name}.csv").write_text(content)
    return read_recording(folder)


def test_no_column_of_labels_reaches_the_items(tmp_path):
    content = "ID,Text,size,Gold,Kind\n007,hello,1,x,NA\n7,,,y,None\n"
    read = dataset(tmp_path, content, truth_column="kind")
    assert read.truth == {"007": "NA", "7": "None"}
    assert [(item.text, item.features, item.gold) for item in read.items] == [
        ("hello", {"size": 1}, None),
        (None, {"size": None}, None),
    ]


def test_rows_without_ids_are_numbered(tmp_path):
    assert dataset(tmp_path, "x,truth\n5,1\n6,0\n").truth == {"1": "1", "2": "0"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,truth\na,x\na,y\n", "line 3: the id 'a' is already on line 2"),
        ("id,truth\na,x\nb,\n", "line 3: the column 'truth' is blank"),
        ("id,truth\na,x\nb,x\n", "at least two classes"),
        ("x,truth\n1,x\n1e999,y\n", "line 3: features.x: .* finite number"),
    ],
)
def test_a_faulty_data_set_is_refused(tmp_path, content, cause):
    with pytest.raises(InvalidError, match=cause):
        dataset(tmp_path, content)


def test_a_recorded_annotator_is_limited_to_what_they_answered(tmp_path):
    data, crowd = recording(tmp_path, truth="item,truth\n7,rare\n007,\n")
    assert (data.classes, data.truth) == (["NA", "None", "rare"], {"7": "rare"})
    assert [(member.eligible, member.arrival_weight) for member in crowd.members] == [
        (["007", "7"], 2),
        (["7"], 1),
    ]
    assert crowd.answer("w1", "7") == "None"
    assert [answer.annotator for answer in crowd.answers_to(["007"])] == ["w1"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"answers": ANSWERS + "8,w1,NA\n"}, "line 5: the item '8' is not in items.csv"),
        ({"answers": ANSWERS + "7,w2,None\n"}, "line 5: 'w2' has already answered 'NA'"),
        ({"truth": "item,truth\n7,NA\n7,None\n"}, "line 3: the item '7' is already on line 2"),
        ({"items": "name\n7\n"}, "has no column 'id'"),
    ],
)
def test_a_faulty_recording_is_refused(tmp_path, files, cause):
    with pytest.raises(InvalidError, match=cause):
        recording(tmp_path, **files)
