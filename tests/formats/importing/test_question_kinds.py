import csv
import io
import json

import pytest

from crowdwise.errors import InvalidError
from crowdwise.questions.form import Form
from tests.support.questions import BETTER, SEVERITY, TOPICS, WHY


def form(*questions):
    return Form([{"classes": [], "required": True, "prompt": "", **each} for each in questions])


TICKETS = form(TOPICS, SEVERITY, WHY)
PAIRS = "id,prompt,system_b,answer_b,system_a,answer_a\n1,Hi?,m2,No,m1,Yes\n"


def values(found):
    return {(answer.item_id, answer.annotator): answer.values for answer in found.answers}


def proposal(found):
    return [(each.name, each.kind, each.classes) for each in found.questions]


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for each in records for key in each)))
    writer.writeheader()
    for each in records:
        writer.writerow({k: x if isinstance(x, str) else json.dumps(x) for k, x in each.items()})
    return text.getvalue()


def test_a_column_named_after_a_question_is_that_questions(read):
    rows = "item,worker,Severity,topics,why\n1,ann,4.0,bug; Login,It crashes\n1,bob,2,,\n2,bob,,,\n"
    assert values(read(rows, TICKETS)) == {
        ("1", "ann"): {"severity": "4", "topics": ["bug", "login"], "why": "It crashes"},
        ("1", "bob"): {"severity": "2", "topics": []},
    }


@pytest.mark.parametrize(
    "cell", ["bug;login", "login|bug;", '"bug, login"', "\"['bug', 'login']\"", "bug/login"]
)
def test_tags_are_joined_in_many_ways(read, cell):
    found = read(f"item,annotator,tags\n1,ann,{cell}\n2,ann,\n", form(TOPICS))
    assert [answer.values["topics"] for answer in found.answers] == [["bug", "login"], []]


def test_a_separator_inside_a_tag_does_not_split_it(read):
    asked = form({**TOPICS, "classes": ["a, b", "a", "b", "C#"]})
    found = read('item,annotator,topics\n1,x,"a, b"\n2,x,"a, b;C#"\n', asked)
    assert [answer.values["topics"] for answer in found.answers] == [["a, b"], ["C#", "a, b"]]
    with pytest.raises(InvalidError, match="line 2: 'c' in the column 'topics'"):
        read("item,annotator,topics\n1,x,a;c\n", asked)


def test_each_tag_may_have_a_column(read):
    rows = "item,annotator,billing,bug,Topics [login]\n1,ann,0,1,x\n1,bob,no,no,\n"
    assert values(read(rows, form(TOPICS))) == {
        ("1", "ann"): {"topics": ["bug", "login"]},
        ("1", "bob"): {"topics": []},
    }
    with pytest.raises(InvalidError, match="line 2: '7' in the column 'bug' is neither"):
        read(rows.replace("0,1", "0,7"), form(TOPICS))


def test_without_annotators_values_are_gold_or_a_models(read, asked):
    listed = "item,tags\n1,bug\n2,\n"
    found = read(listed, form(TOPICS))
    assert [item.gold for item in found.items] == [{"topics": ["bug"]}, {"topics": []}]
    other = asked(found)["gold"]["No, they are a model's predictions"]
    for found in (read(listed, form(TOPICS), **other), read(listed, form(TOPICS), model="m")):
        assert [each.label for each in found.models[0].predictions] == [["bug"], []]
        assert not any(item.gold for item in found.items)
    found = read("id,text,tags,topics,severity\n1,Hi,vip,,3\n2,Ho,,,\n", TICKETS)
    assert [item.gold for item in found.items] == [{"topics": [], "severity": "3"}, None]
    assert found.items[0].tags == ["vip"]


def test_one_model_predicts_several_questions(read):
    rows = "id,severity,severity_confidence,probability.topics.bug\n1,4,0.7,0.9\n"
    [model] = read(rows, TICKETS, model="m").models
    said = {p.question: (p.label, p.confidence, p.probabilities) for p in model.predictions}
    assert said == {"severity": ("4", 0.7, None), "topics": (None, None, {"bug": 0.9})}


def test_a_column_that_names_no_question_is_asked_about(read):
    rows = "item,annotator,label\n1,ann,3\n"
    with pytest.raises(InvalidError, match="'label' is named after none of the questions"):
        read(rows, TICKETS)
    found = read(rows, TICKETS, questions={"label": "severity"})
    assert values(found) == {("1", "ann"): {"severity": "3"}}


@pytest.mark.parametrize(
    "rows",
    [
        "item,worker,about,gold.about\n1,a,bug;login,bug\n1,b,bug,bug\n",
        "item,worker,about.bug,about.login\n1,a,1,1\n1,b,0,0\n",
        "id,gold,rater a,rater b\n1,bug,bug;login,bug\n",
    ],
    ids=["long", "ticks", "wide"],
)
def test_a_proposed_question_may_be_given_another_name(read, rows):
    before = read(rows, detect_all=True)
    renamed = {column.name: "topics" for column in before.columns if column.question}
    after = read(rows, form(TOPICS, WHY), questions=renamed)
    assert [each.role for each in after.columns] == [each.role for each in before.columns]
    assert after.answers[0].values == {"topics": ["bug", "login"]}


def test_pairs_have_candidates_and_many_spellings(read):
    [item] = read(PAIRS, form(BETTER), text_format="markdown").items
    assert [(each.system, each.text) for each in item.candidates] == [("m1", "Yes"), ("m2", "No")]
    assert (item.text, item.text_format, item.extra) == ("Hi?", "markdown", None)
    spellings = ["A", "left", "model_b", "Response 2", "tie (bothbad)"]
    rows = "".join(f"1,w{number},{each}\n" for number, each in enumerate(spellings))
    found = read("item,annotator,winner\n" + rows, form(BETTER))
    assert [answer.values["better"] for answer in found.answers] == ["a", "a", "b", "b", "tie"]
    with pytest.raises(InvalidError, match="'1' in the column 'winner'"):
        read("item,annotator,winner\n1,ann,1\n", form(BETTER))


def test_a_project_of_classes_finds_the_other_contents_only_when_asked(read):
    chat = [{"role": "user", "content": "Hi"}]
    record = json.dumps({"id": "1", "messages": chat, "audio": "s3://calls/1.mp3", "to": "Bob"})
    [before] = read(record, ["x", "y"]).items
    assert (before.messages, before.audio_url, len(before.extra)) == (None, None, 3)
    [item] = read(record, ["x", "y"], detect_all=True, roles={"to": "field"}).items
    assert item.model_dump(exclude_none=True, exclude={"id", "tags", "priority"}) == {
        "messages": chat,
        "audio_url": "s3://calls/1.mp3",
        "fields": [{"name": "to", "text": "Bob", "format": "plain"}],
    }


def result(name, kind, **value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": value}


def label_studio(shape):
    if shape == "json":
        results = [
            [
                result("topics", "choices", choices=["bug", "login"]),
                result("severity", "rating", rating=4),
                result("why", "textarea", text=["The app is gone for good"]),
            ],
            [result("severity", "rating", rating=2)],
        ]
        annotations = [{"completed_by": at + 1, "result": own} for at, own in enumerate(results)]
        return json.dumps([{"id": 7, "data": {"text": "Hi"}, "annotations": annotations}])
    first = {"topics": {"choices": ["bug", "login"]}, "why": "The app is gone for good"}
    task = {"id": 7, "text": "Hi", "lead_time": 1.5}
    records = [
        task | first | {"severity": [{"rating": 4}], "annotator": 1, "annotation_id": 1},
        task | {"severity": [{"rating": 2}], "annotator": 2, "annotation_id": 2},
    ]
    return json.dumps(records) if shape == "min" else as_csv(records)


def argilla(shape):
    said = {
        "topics": {"1": ["bug", "login"]},
        "severity": {"2": 2, "1": 4, "3": 1},
        "why": {"1": "The app is gone for good"},
    }
    record = {"id": "7", "status": "completed"}

    def status(user):
        return "draft" if user == "3" else "submitted"

    if shape == "nested":
        responses = {
            name: [{"value": x, "user_id": user, "status": status(user)} for user, x in own.items()]
            for name, own in said.items()
        }
        return json.dumps([record | {"fields": {"text": "Hi"}, "responses": responses}])
    for name, own in said.items():
        record[f"{name}.responses"] = list(own.values())
        record[f"{name}.responses.users"] = list(own)
        record[f"{name}.responses.status"] = list(map(status, own))
    return json.dumps([record | {"text": "Hi"}])


@pytest.mark.parametrize(
    "export",
    [*map(label_studio, ("json", "min", "csv")), *map(argilla, ("nested", "flat"))],
    ids=["studio", "studio-min", "studio-csv", "argilla", "argilla-flat"],
)
def test_other_tools_answer_several_questions(read, export):
    proposed = read(export, detect_all=True)
    kinds = {name: kind for name, kind, _ in proposal(proposed)}
    assert kinds == {"topics": "tags", "severity": "rating", "why": "text"}
    for found in (proposed, read(export, TICKETS)):
        assert [item.text for item in found.items] == ["Hi"]
        assert values(found) == {
            ("7", "1"): {
                "topics": ["bug", "login"],
                "severity": "4",
                "why": "The app is gone for good",
            },
            ("7", "2"): {"topics": [], "severity": "2"},
        }


def test_other_tools_compare_two_texts(read):
    picked = [{"completed_by": 1, "result": [result("pw", "pairwise", selected="right")]}]
    studio = [{"id": 1, "data": {"text1": "Yes", "text2": "No"}, "annotations": picked}]
    flat = {"id": 1, "text1": "Yes", "text2": "No", "pw": [{"selected": "right"}], "annotator": 1}
    record = {"id": "1", "fields": {"instruction": "Hi?", "reply-1": "Yes", "reply-2": "No"}}
    ordered = {"pw": [{"value": ["reply-2", "reply-1"], "user_id": "1"}]}
    ranks = [{"value": "reply-1", "rank": 2}, {"value": "reply-2", "rank": 1}]
    ranked = [{"user_id": "1", "values": {"pw": {"value": ranks}}, "status": "submitted"}]
    for export in (
        json.dumps(studio),
        as_csv([flat | {"annotation_id": 1, "lead_time": 2}]),
        json.dumps([record | {"responses": ordered}]),
        json.dumps([record | {"responses": ranked}]),
    ):
        found = read(export, detect_all=True)
        assert proposal(found) == [("pw", "pair", ["a", "b", "tie"])]
        assert [each.text for each in found.items[0].candidates] == ["Yes", "No"]
        assert values(found) == {("1", "1"): {"pw": "b"}}
        assert values(read(export, form(BETTER))) == {("1", "1"): {"better": "b"}}


@pytest.mark.parametrize(
    "export",
    [
        '{"id": 1, "text": "a", "label": ["bug", "login"]}\n{"id": 2, "text": "b", "label": []}',
        "id,text,label,Comments\n1,a,bug#login,\n2,b,,\n",
    ],
    ids=["jsonl", "csv"],
)
def test_doccano_has_tags_and_lists_what_nobody_saw(read, export):
    assert proposal(read(export, detect_all=True)) == [("label", "tags", ["bug", "login"])]
    assert values(read(export, form(TOPICS), "ann")) == {("1", "ann"): {"topics": ["bug", "login"]}}


def test_spans_stay_refused(read):
    export = '{"text": "Bob", "label": [[0, 3, "bug"]]}'
    for asked in (None, form(TOPICS)):
        with pytest.raises(InvalidError, match="span or region"):
            read(export, asked, detect_all=True)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("item,worker,label\n1,a,x\n1,b,y\n", [("label", "choice", ["x", "y"])]),
        (
            'item,worker,label\n1,a,"no, a"\n1,b,"no, b"\n',
            [("label", "choice", ["no, a", "no, b"])],
        ),
        ("item,worker,tags\n1,a,x;y\n1,b,\n", [("tags", "tags", ["x", "y"])]),
        ("item,worker,rating\n1,a,2\n1,b,3\n", [("rating", "rating", ["1", "2", "3"])]),
        ("item,worker,x,y,seconds\n1,a,1,0,9\n1,b,0,1,4\n", [("tags", "tags", ["x", "y"])]),
        (PAIRS, [("better", "pair", ["a", "b", "tie"])]),
        ("id,text,answer_a,answer_b,answer_c\n1,Hi?,x,y,z\n", []),
    ],
    ids=["choice", "commas", "tags", "rating", "ticks", "pair", "quiz"],
)
def test_questions_are_proposed(read, rows, expected):
    assert proposal(read(rows, detect_all=True)) == expected
