import csv
import io
from datetime import datetime
from decimal import Decimal
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from crowdwise.formats.importing import intake
from crowdwise.formats.writing.writers import MEDIA_TYPES
from crowdwise.questions.form import Form
from crowdwise.schemas.imports import ImportOptions
from crowdwise.services.transfer import exports
from tests.formats.writing.test_writers import AWKWARD
from tests.support.api import ok, refused


def csv_rows(project, table):
    response = project.get(f"export/{table}")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def read_back(project, table, file_format):
    """By another library than the one that wrote it."""
    response = project.get(f"export/{table}", format=file_format)
    assert response.headers["Content-Type"] == MEDIA_TYPES[file_format]
    file = io.BytesIO(response.content)
    if file_format == "parquet":
        return pq.read_table(file).to_pylist()
    if file_format == "xlsx":
        header, *rows = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()
        return [dict(zip(header, row, strict=True)) for row in rows]
    return csv_rows(project, table) if file_format == "csv" else project.export(table)


@pytest.fixture
def worked(new_project):
    """A bought and corrected answer, a copy of it, an imported one, gold and a withdrawn item."""
    items = [
        {"id": "007", "text": "win a cruise", "features": {"size": 2}, "extra": {"note": "NA"}},
        {"id": "7", "text": "win a cruise", "features": {"size": 2}},
        {"id": "known", "text": "lunch at noon", "gold": "ham", "features": {"size": "big"}},
        {"id": "gone", "text": "minutes"},
    ]
    project = new_project(items=items, strategy_parts={"knowledge_base": "audited"})
    annotator = project.hire("0.05", name="a")
    ok(project.limit(annotator, ["007"]))
    ok(annotator.post(f"/answers/{annotator.label('ham')['id']}/correction", label="spam"))
    ok(project.limit(annotator, ["7"]))
    ok(project.bring(("gone", "b", "ham")), 201)
    ok(project.patch("items/gone", withdrawn=True))
    project.retrain()
    return project


def test_every_format_has_the_databases_answers_with_who_when_and_price(worked):
    def facts(row):
        time = datetime.fromisoformat(str(row["answered_at"]))
        names = [row[key] for key in ("item_id", "annotator", "label", "source")]
        return (*names, Decimal(str(row["price"])), time)

    stored = [facts(answer) for answer in worked.listed("answers") if answer["live"]]

    assert [row[:5] for row in stored] == [
        ("007", "a", "spam", "annotator", Decimal("0.05")),
        ("gone", "b", "ham", "import", 0),
        ("7", "a", "spam", "knowledge_base", 0),
    ]
    for file_format in MEDIA_TYPES:
        assert list(map(facts, read_back(worked, "answers", file_format))) == stored, file_format


def test_every_format_has_the_databases_labels_but_for_withdrawn_items(worked):
    stored = [
        (item["id"], item["label"], item["text"], item["confidence"], item["probabilities"])
        for item in map(worked.item, ["007", "7", "known"])
    ]
    for file_format in MEDIA_TYPES:
        rows = read_back(worked, "labels", file_format)
        assert stored == [
            (
                *(row["id"], row["label"], row["text"], float(row["confidence"])),
                {name: float(row[f"probability.{name}"]) for name in ("spam", "ham")},
            )
            for row in rows
        ], file_format
        assert (rows[0]["note"], rows[2]["size"], rows[2]["gold"]) == ("NA", "big", "ham")


def test_crowd_kits_table_has_only_what_people_said(worked):
    for file_format in MEDIA_TYPES:
        assert read_back(worked, "crowd-kit", file_format) == [
            {"task": "007", "worker": "a", "label": "spam"},
            {"task": "gone", "worker": "b", "label": "ham"},
        ]


def test_label_studio_gets_answers_as_annotations_and_labels_as_predictions(worked):
    def choice(label):
        value = {"choices": [label]}
        return {"from_name": "label", "to_name": "text", "type": "choices", "value": value}

    answered, copied, known = ok(worked.get("export/label-studio"))

    item = worked.item("007")
    who = {"annotator": "a", "price": "0.05", "answered_at": item["answers"][0]["answered_at"]}
    assert answered == {
        "data": {"id": "007", "text": "win a cruise", "size": 2, "note": "NA"},
        "annotations": [{"result": [choice("spam") | {"meta": who}], "ground_truth": False}],
        "predictions": [
            {"model_version": "crowdwise", "score": item["confidence"], "result": [choice("spam")]}
        ],
    }
    assert copied["annotations"] == []
    assert known["annotations"] == [{"result": [choice("ham")], "ground_truth": True}]


def test_label_studios_config_fits_the_tasks(new_project):
    items = [{"id": "a", "image_url": "https://example.com/a.png", "gold": "<b>"}, {"id": "b"}]
    project = new_project(items=items, classes=["<b>", "c & d"])

    tasks = ok(project.get("export/label-studio"))
    config = ElementTree.fromstring(project.get("export/label-studio-config").text)

    [result] = tasks[0]["annotations"][0]["result"]
    assert config.find("Choices").attrib == {"name": result["from_name"], "toName": "image"}
    assert (result["to_name"], config.find("Image").get("value")) == ("image", "$image")
    assert [choice.get("value") for choice in config.iter("Choice")] == ["<b>", "c & d"]
    assert [task["data"]["image"] for task in tasks] == ["https://example.com/a.png", ""]


def test_an_export_under_way_keeps_the_classes_that_it_began_with(new_project, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_SIZE", 1)
    items = [{"id": name, "gold": name} for name in "abc"]
    project = new_project(items=items, classes=list("abc"))
    before = project.export("labels")

    table = exports.labels(project.server.database, project.id)
    first = next(table.rows)
    ok(project.post("class-merges", name="a", into="c"))
    ok(project.patch("classes/b", name="a"))
    project.add({"id": "late", "features": {"new": 1}})

    assert [dict(zip(table.columns, row, strict=True)) for row in [first, *table.rows]] == before


def test_a_text_too_long_for_a_sheet_is_refused_and_holds_no_connection(new_project):
    project = new_project(items=[{"id": "essay", "text": "x" * 32_768}, {"id": "next"}])
    assert refused(project.get("export/labels", format="xlsx"), 413, "(id 'essay')")
    assert project.server.database.engine.pool.checkedout() == 0
    assert len(read_back(project, "labels", "parquet")[0]["text"]) == 32_768


@pytest.mark.parametrize("path", ["export/labels", "export/label-studio", "archive", "owed"])
def test_an_unknown_project_is_refused_before_a_download_begins(manager, path):
    assert refused(manager.get(f"/projects/999999/{path}"), 404, "no project")


def test_labels_have_a_row_for_every_item_and_the_same_keys_in_both_formats(new_project):
    project = new_project(items=[{"id": "known", "gold": "ham", "text": 'a,"b"\r\nc'}])
    project.add({"id": "007", "features": {"size": 2.5}}, {"id": "7"})
    ok(project.bring(("007", "a", "spam")), 201)

    lines, rows = project.export("labels"), csv_rows(project, "labels")

    columns = ["id", "label", "confidence", "source", "answer_count", "tied", "text", "image_url"]
    columns += ["probability.spam", "probability.ham", "size", "gold", "tags", "priority"]
    columns += ["model_kind", "confidence_basis"]
    assert [list(row) for row in lines + rows] == [columns] * 6
    assert [(r["id"], r["label"], r["source"], r["answer_count"], r["size"]) for r in lines] == [
        ("known", "ham", "gold", 0, None),
        ("007", "spam", "crowd", 1, 2.5),
        ("7", None, "none", 0, None),
    ]
    assert list(rows[0].values()) == [
        *("known", "ham", "1.0", "gold", "0", "false", 'a,"b"\r\nc', ""),
        *("0.0", "1.0", "", "ham", "", "0"),
        *("", "gold"),
    ]
    assert float(rows[1]["confidence"]) == lines[1]["confidence"]


def test_answers_are_the_live_ones_with_who_when_and_price(project):
    annotator = project.hire("0.05", name="a")
    first = annotator.label("spam")
    latest = ok(annotator.post(f"/answers/{first['id']}/correction", label="ham"))
    ok(project.bring(("0", "b", "spam")), 201)

    bought, imported = project.export("answers")

    assert csv_rows(project, "answers") == [
        row | {"merged_from": "", "model": ""} for row in (bought, imported)
    ]
    assert bought == {
        "item_id": "0",
        "annotator": "a",
        "label": "ham",
        "price": "0.05",
        "source": "annotator",
        "answered_at": latest["answered_at"],
        "merged_from": None,
        "model": None,
    }
    assert (imported["price"], imported["source"]) == ("0.00", "import")


def test_csv_escapes_formulas_and_jsonl_does_not(new_project):
    risky = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "'=1", "＝1+1"]
    harmless = ["-5", "-0.5", "a=b", "'quoted'"]
    project = new_project(items=[{"id": text, "text": text} for text in risky + harmless])

    expected = [f"'{text}" for text in risky] + harmless
    assert [row["text"] for row in csv_rows(project, "labels")] == expected
    assert [row["id"] for row in csv_rows(project, "labels")] == expected
    assert [row["text"] for row in project.export("labels")] == risky + harmless


def test_names_are_escaped_like_any_other_text(new_project):
    project = new_project(items=[{"id": "a", "features": {"=f": "=v"}}], classes=["=c", "d"])
    ok(project.bring(("a", "=n", "=c")), 201)
    assert csv_rows(project, "labels")[0].items() >= {"label": "'=c", "'=f": "'=v"}.items()
    assert csv_rows(project, "answers")[0]["annotator"] == "'=n"


def test_a_feature_cannot_take_the_place_of_one_of_our_columns(new_project):
    features = {"id": 1, "label": 2, "features.id": 3, "size": 4, "probability.ham": 5}
    extra = {"size": 6, "label": 7, "features.label": 8}
    [row] = new_project(items=[{"id": "a", "features": features, "extra": extra}]).export("labels")
    expected = {"id": "a", "features.features.id": 1, "features.features.label": 2}
    expected |= {"features.id": 3, "size": 4, "features.probability.ham": 5}
    expected |= {"extra.size": 6, "extra.label": 7, "features.label": 8}
    assert row.items() >= expected.items()


def test_a_long_export_is_whole(new_project):
    ids = [str(n) for n in range(1001)]
    project = new_project(items=len(ids))
    ok(project.bring(*((item_id, "a", "ham") for item_id in ids)), 201)
    assert [row["id"] for row in csv_rows(project, "labels")] == ids
    assert [row["item_id"] for row in project.export("answers")] == ids
    assert [task["data"]["id"] for task in ok(project.get("export/label-studio"))] == ids


def test_an_empty_export_has_only_its_header(new_project):
    project = new_project()
    header = "item_id,annotator,label,price,source,answered_at,merged_from,model\r\n"
    assert (project.get("export/answers").text, project.export("answers")) == (header, [])
    assert [read_back(project, "labels", each) for each in MEDIA_TYPES] == [[]] * len(MEDIA_TYPES)
    assert ok(project.get("export/label-studio")) == []
    assert refused(project.get("export/labels", format="pdf"), 422, "format")


@pytest.mark.parametrize("file_format", [*MEDIA_TYPES, "json"])
def test_text_comes_back_unchanged_through_our_own_import(new_project, tmp_path, file_format):
    def imported(table):
        path = tmp_path / f"{table}.{file_format}"
        query = {} if file_format == "json" else {"format": file_format}
        path.write_bytes(project.get(f"export/{table}", **query).content)
        return intake.read(path, path.name, ImportOptions(), Form.of_classes(classes))

    classes = ["=c", "NA"]
    # The import trims the ids in Label Studio's files.
    ids = [text.strip() if file_format == "json" else text for text in AWKWARD]
    sent = list(zip(ids, AWKWARD, AWKWARD, strict=True))
    items = [{"id": name, "text": text, "extra": {"note": note}} for name, text, note in sent]
    project = new_project(items=[*items, {"id": "7", "text": "x", "gold": "=c"}], classes=classes)
    said = [(name, "=who", "NA") for name in ids] + [("7", "007", "=c")]
    ok(project.bring(*said), 201)

    labels = imported("label-studio" if file_format == "json" else "labels")
    answers = labels.answers if file_format == "json" else imported("answers").answers

    *awkward, known = labels.items
    assert [(i.id, i.text, i.extra["note"]) for i in awkward] == sent
    assert (known.id, known.gold) == ("7", "=c")
    assert [(answer.item_id, answer.annotator, answer.label) for answer in answers] == said
