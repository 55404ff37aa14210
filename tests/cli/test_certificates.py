import hashlib

import pytest

FILE = "id,text,label,confidence\n1,a rose,red,0.9\n2,a ruby,blue,0.6\n3,a cherry,red,99%\n"
ALL_RED = "id,label,judged\n1,red,true\n2,red,true\n3,red,true\n"


@pytest.mark.slow
def test_a_file_is_proved_in_two_sittings(crowdwise, tmp_path):
    (file := tmp_path / "things.csv").write_text(FILE)
    command = ("prove", file, "--name", "Ann", "--text-encoder", "tfidf")

    stopped = crowdwise(*command, typed="blue\n<\nred\n", succeeds=False)
    finished = crowdwise(*command, typed="Red\nred\n")

    labels = tmp_path / "things-proof" / "certified-labels.csv"
    page = labels.with_name("certificate.html").read_text()
    assert "95% right: about 3" in stopped
    assert "1 of about" not in finished
    assert "stays as it was first read" in finished
    assert "stays as it was first read" not in stopped
    assert "At least 95% of these 3 labels are right" in finished
    assert "1 corrected" in finished
    assert labels.read_text() == ALL_RED
    assert hashlib.sha256(labels.read_bytes()).hexdigest() in page
    assert "Ann" in page

    file.write_text(FILE.replace("ruby", "sapphire"))
    assert "verdicts on another file" in crowdwise(*command, succeeds=False)


@pytest.mark.slow
def test_an_untidy_file_is_proved_with_the_flags_that_its_notes_advise(crowdwise, tmp_path):
    rows = ['1,"a rose,red.,0.9', "2,a ruby,blue,0.6", '3,a 9" cherry",red,0.9', "4,a brick,NA,"]
    (file := tmp_path / "things.csv").write_text("\n".join(["id,text,label,confidence", *rows]))
    flags = ("--no-quoted", "--no-answer", "NA", "--class-name", "red.=red")

    told = crowdwise("prove", file, *flags, "--text-encoder", "tfidf", typed="red\n" * 4)

    assert "Classes: 1 'blue', 2 'red'." in told
    assert "At least 95% of these 4 labels are right" in told


@pytest.mark.slow
def test_a_project_is_certified_by_command(crowdwise, project, tmp_path):
    (tmp_path / "things.csv").write_text(FILE)
    crowdwise("import", tmp_path / "things.csv", "--model", "first", *project)
    crowdwise("invite", "Ann", "--price", "1", *project)
    estimate = crowdwise("certificate", "estimate", "--judge", "Ann", *project)
    made = crowdwise("certificate", "start", "--judge", "Ann", *project).strip()

    assert "about 3 (3 to 3), for 3.00" in estimate
    assert "Nothing is proved" in crowdwise("certificate", "stop", made, *project)
    assert "is stopped" in crowdwise(
        "certificate", "save", made, tmp_path, *project, succeeds=False
    )
    crowdwise("certificate", "resume", made, "--name", "Bo", *project)
    crowdwise("certificate", "judge", made, *project, typed="1\n1\n1\n")
    crowdwise("certificate", "save", made, tmp_path, *project)

    assert "for 95%: proved, 3 judged" in crowdwise("certificate", "list", *project)
    assert (tmp_path / "certified-labels.csv").read_text() == ALL_RED
