import pytest

from crowdwise.formats.writing.cells import Table
from crowdwise.formats.writing.writers import encode

FORMATS = ["csv", "jsonl", "xlsx", "parquet"]
TEXTS = [
    *("=1+1", "'=1+1", "''@x", "'plain", "-5", "'-5", "-5 apples", "＝1", "\tx", "\r\nx"),
    *(" both ends ", " ", '"quoted"', "a,b;c|d", "two\nlines\r\n", "007", "NA", "_x000D_", "é👍"),
]
RESULTS = {"label": "x", "confidence": 0.9, "source": "crowd", "answer_count": 1, "tied": False}


def exported(records, file_format):
    table = Table(list(records[0]), (list(record.values()) for record in records))
    return b"".join(encode(table, file_format))


@pytest.mark.parametrize("file_format", FORMATS)
def test_labels_come_back_unchanged(read, file_format):
    records = [
        {"id": f"{text} ", **RESULTS, "text": text, "probability.x": 0.9, "=note": text}
        | {"features.text": 1.5, "extra.label": "old"}
        for text in TEXTS
    ]
    found = read(exported(records, file_format))
    assert [(item.id, item.text, item.features, item.extra) for item in found.items] == [
        (f"{text} ", text, {"text": 1.5}, {"=note": text, "label": "old"}) for text in TEXTS
    ]


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_exports_results_never_become_features(read, file_format):
    features = {"size": -2.5, "count": 3, "seen": True, "share": "12%", "code": "007"}
    record = {"id": "a", **RESULTS, "probability.x": 0.9, **features}
    [item] = read(exported([record], file_format), other_columns="feature").items
    assert (item.features, item.gold) == (features, None)


@pytest.mark.parametrize("file_format", FORMATS)
def test_answers_come_back_without_the_knowledge_bases_copies(read, said, file_format):
    records = [
        {"item_id": item, "annotator": "@w1", "label": "+", "price": "0.05", "source": source}
        | {"answered_at": "2024-01-02T03:04:05Z"}
        for item, source in (("007", "annotator"), ("7", "knowledge_base"))
    ]
    found = read(exported(records, file_format))
    assert said(found) == [("007", "@w1", "+")]
    assert found.items[0].extra is None
    assert "knowledge base" in found.notes[0]


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_extra_that_only_resembles_a_feature_comes_back_hidden(read, file_format):
    record = {"id": "a", **RESULTS, "Features.a": "x", "Extra.b": "y"}
    [item] = read(exported([record], file_format)).items
    assert (item.features, item.extra) == (None, {"Features.a": "x", "Extra.b": "y"})


def test_an_export_says_that_its_features_need_their_role_again(read):
    content = exported([{"id": "a", **RESULTS, "text": "hi", "size": 2.5}], "csv")
    assert "Kept as extra: 'size'." in read(content).notes[1]
    found = read(content, roles={"size": "feature"})
    assert (found.items[0].features, found.notes[1:]) == ({"size": 2.5}, [])
