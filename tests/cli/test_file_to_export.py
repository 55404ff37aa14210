"""A manager's commands, against `crowdwise serve` as it comes."""

import csv

from crowdwise.client import Client
from crowdwise.schemas.predictions import ImportedPrediction
from tests.support.files import picture


def test_a_spreadsheet_is_previewed_labelled_and_exported(
    crowdwise, project, embedded_server, tmp_path
):
    source, exported = tmp_path / "things.csv", tmp_path / "labels.csv"
    source.write_text(
        "Things to label\n\nID;Thing;Shelf\n1;red café;A\n2;blue sky;B\n3;?;C\n", "utf-16"
    )
    role = ("--role", "Thing=text")

    assert "3 items" in crowdwise("import", source, "--preview", *role)
    assert "Added 3 items" in crowdwise("import", source, *project, *role)
    crowdwise("withdraw", "3", *project)
    crowdwise("class", "merge", "navy", "blue", *project)
    link = crowdwise("invite", "rules", "--price", "1", *project)
    with Client(embedded_server.url, link.partition("#")[2]) as annotator:
        while (reply := annotator.next_task(int(project[1]))).status == "task":
            annotator.answer(reply.task.id, reply.task.item.text.split()[0])
    crowdwise("class", "rename", "red", "scarlet", *project)
    crowdwise("export", "labels", exported, *project)

    with exported.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["text"], row["label"], row["Shelf"]) for row in csv.DictReader(file)]
    assert rows == [("red café", "scarlet", "A"), ("blue sky", "blue", "B")]


def test_a_folder_of_pictures_is_imported_without_its_hidden_files(crowdwise, project, tmp_path):
    for name in ("a/red.png", "blue.png", ".cache/red.png"):
        (tmp_path / "shots" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shots" / name).write_bytes(picture(name.rpartition("/")[2][:-4]))

    assert "Added 2 items" in crowdwise("import", tmp_path / "shots", *project)
    assert "Withdrew 1" in crowdwise("withdraw", "shots/a/red.png", *project)


def test_a_refused_file_ends_the_command_with_its_cause(crowdwise, project, tmp_path):
    (tmp_path / "bad.csv").write_text("id,text,gold\n1,grass,green\n")
    output = crowdwise("import", tmp_path / "bad.csv", *project, succeeds=False)
    assert "bad.csv, line 2" in output
    assert "'green'" in output


def test_predict_says_when_the_file_lacks_the_text_that_was_learned_from(
    crowdwise, project, tmp_path
):
    rows = [f"{n},a {colour} thing,{n},{colour}" for n, colour in enumerate(["red", "blue"] * 10)]
    (tmp_path / "known.csv").write_text("\n".join(["id,text,features.size,gold", *rows]))
    (tmp_path / "new.csv").write_text("id,Thing,size\nx,a red thing,3\n")
    crowdwise("import", tmp_path / "known.csv", *project)
    crowdwise("retrain", *project)
    crowdwise("download-classifier", tmp_path / "model.zip", *project)
    predict = ("predict", tmp_path / "model.zip", tmp_path / "new.csv")

    assert "each item's text too" in crowdwise(*predict)
    assert "each item's text too" not in crowdwise(*predict, "--role", "Thing=text")


def test_projects_are_listed_and_a_missing_folder_is_named(crowdwise, project, tmp_path):
    assert f"{project[1]}\t'Colours'\t0 item(s)\t0.00 of 4.00 spent" in crowdwise("projects")
    lost = tmp_path / "nowhere" / "labels.csv"
    assert "no folder" in crowdwise("export", "labels", lost, *project, succeeds=False)


def test_a_models_predictions_come_and_go(crowdwise, project, embedded_server, tmp_path):
    (tmp_path / "items.csv").write_text("id,text,predicted\n1,a rose,red\n2,the sky,blue\n")
    (tmp_path / "more.csv").write_text("id,label,confidence,probability.navy\n2,navy,0.6,0.6\n")
    project_id = int(project[1])

    assert "Added 2 predictions" in crowdwise(
        "import", tmp_path / "items.csv", *project, "--model", "a"
    )
    assert "no content" not in crowdwise("import", tmp_path / "more.csv", *project, "--model", "b")
    crowdwise("invite", "Ann", "--price", "1", "--expected-accuracy", "0.9", *project)
    with Client(embedded_server.url, embedded_server.token) as client:
        assert next(client.list_annotators(project_id)).expected_accuracy == 0.9
        crowdwise("expect", "Ann", "--unknown", *project)
        assert next(client.list_annotators(project_id)).expected_accuracy is None
        odd, entry = '100% "c" & d', ImportedPrediction(item_id="1", label="red")
        assert client.import_predictions(project_id, odd, [entry]).added == 1
    crowdwise("predictions", "delete", odd, *project)

    listed = crowdwise("predictions", "list", *project).splitlines()
    assert [line.split("\t")[:2] for line in listed] == [
        ["'a'", "2 prediction(s)"],
        ["'b'", "1 prediction(s)"],
    ]
    assert "no annotator" in crowdwise("expect", "Bo", "--accuracy", "1", *project, succeeds=False)


def test_a_later_file_is_previewed_and_then_updates_the_project(crowdwise, project, tmp_path):
    file = tmp_path / "things.csv"
    file.write_text("id,text\n1,a rsoe\n2,the sky\n")
    crowdwise("import", file, *project)
    file.write_text("id,text,gold\n1,a rose,crimson\n2,the sky,\n3,the sea,\n")

    shown = crowdwise("import", file, *project, "--preview")
    assert "Items: 1 new, 1 the same, 1 changed." in shown
    assert "line 2, item '1', text: 'a rsoe' -> 'a rose'" in shown
    assert "Not classes of the project: 'crimson'" in shown
    done = crowdwise(
        "import", file, *project, "--on-change", "update", "--class-name", "crimson=red"
    )
    assert "Updated 1 items" in done

    file.write_text("id,text\n4,a rose\n")
    assert "Added 0 items; 1 were" in crowdwise("import", file, *project, "--match-content")
    file.write_text("id,gold\n2,blue\n3,navy\n")
    done = crowdwise("import", file, *project)
    assert done.endswith("Set the gold of 2 items.\n")
    assert "Note" not in done


def test_an_archived_project_is_named_below_the_list(crowdwise, project):
    usual = f"{project[1]}\t'Colours'\t0 item(s)\t0.00 of 4.00 spent"
    crowdwise("archive-project", *project)
    *listed, note = crowdwise("projects").splitlines()
    assert usual in listed
    assert project[1] in note.removeprefix("Archived: ").split(", ")
