import csv
import io

from tests.support.api import ok, refused


def csv_rows(project, table):
    response = project.get(f"export/{table}")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def test_labels_have_a_row_for_every_item_and_the_same_keys_in_both_formats(new_project):
    project = new_project(items=[{"id": "known", "gold": "ham", "text": 'a,"b"\r\nc'}])
    project.add({"id": "007", "features": {"size": 2.5}}, {"id": "7"})
    ok(project.bring(("007", "a", "spam")), 201)

    lines, rows = project.export("labels"), csv_rows(project, "labels")

    columns = ["id", "label", "confidence", "source", "answer_count", "tied", "text", "size"]
    assert [list(row) for row in lines + rows] == [columns] * 6
    assert [(r["id"], r["label"], r["source"], r["answer_count"], r["size"]) for r in lines] == [
        ("known", "ham", "gold", 0, None),
        ("007", "spam", "crowd", 1, 2.5),
        ("7", None, "none", 0, None),
    ]
    assert list(rows[0].values()) == ["known", "ham", "1.0", "gold", "0", "false", 'a,"b"\r\nc', ""]
    assert float(rows[1]["confidence"]) == lines[1]["confidence"]


def test_answers_are_the_live_ones_with_who_when_and_price(project):
    annotator = project.hire("0.05", name="a")
    first = annotator.label("spam")
    latest = ok(annotator.post(f"/answers/{first['id']}/correction", label="ham"))
    ok(project.bring(("0", "b", "spam")), 201)

    bought, imported = project.export("answers")

    assert csv_rows(project, "answers") == [bought, imported]
    assert bought == {
        "item_id": "0",
        "annotator": "a",
        "label": "ham",
        "price": "0.05",
        "source": "annotator",
        "answered_at": latest["answered_at"],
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
    features = {"id": 1, "label": 2, "features.id": 3}
    [row] = new_project(items=[{"id": "a", "features": features}]).export("labels")
    expected = {"id": "a", "features.features.id": 1, "features.label": 2, "features.id": 3}
    assert row.items() >= expected.items()


def test_a_long_export_is_whole(new_project):
    ids = [str(n) for n in range(1001)]
    project = new_project(items=len(ids))
    ok(project.bring(*((item_id, "a", "ham") for item_id in ids)), 201)
    assert [row["id"] for row in csv_rows(project, "labels")] == ids
    assert [row["item_id"] for row in project.export("answers")] == ids


def test_an_empty_export_has_only_its_header(new_project):
    project = new_project()
    header = "item_id,annotator,label,price,source,answered_at\r\n"
    assert (project.get("export/answers").text, project.export("answers")) == (header, [])
    assert refused(project.get("export/labels", format="xlsx"), 422, "format")
