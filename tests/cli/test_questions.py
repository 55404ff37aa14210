import pytest

from crowdwise.client import Client
from tests.support.questions import compared


def test_a_project_of_every_kind_is_made_changed_and_judged(crowdwise, embedded_server):
    asked = ('topics:tags:bug,"late, lost",login', "severity:rating:1,2,3", "better:pair")
    options = [part for each in asked for part in ("--question", each)]
    project = crowdwise("create", "Tickets", "--budget", 1, *options).strip()
    ours = ("-p", project)
    assert "'why'\ttext, optional" in crowdwise("question", "add", "why:text?", *ours)
    assert "'So?'" in crowdwise("question", "change", "why", "--prompt", "So?", *ours)
    assert "'3', '4'" in crowdwise("class", "add", "4", "--question", "severity", *ours)
    with Client(embedded_server.url, embedded_server.token) as client:
        client.add_items(int(project), [compared(0)])

    for question, typed, verdict in [
        ("topics", "bug, bag\n1 3", "['bug', 'login']"),
        ("topics", "Late, lost", "['late, lost']"),
        ("topics", "-", "[]"),
        ("severity", "4", "'4'"),
        ("better", "B", "'b'"),
    ]:
        audit = crowdwise("audit", "draw", "--question", question, *ours).strip()
        told = crowdwise("audit", "judge", audit, *ours, typed=typed + "\n")
        assert f"was judged {verdict}." in told

    assert "B: second" in told
    assert "m2" not in told
    assert crowdwise("accuracy", *ours).count("Accuracy of the labels for") == 3
    wrong = crowdwise("create", "Tickets", "--budget", 1, "--question", "topics", succeeds=False)
    assert "NAME:KIND" in wrong


@pytest.mark.slow
@pytest.mark.parametrize("who", ["", ",annotator"], ids=["a model's labels", "answers"])
def test_a_files_tags_are_proved(crowdwise, tmp_path, who):
    file = tmp_path / "tickets.csv"
    rows = [f"{n},ticket {n},{('bug', 'bug;login')[n % 2]}{who}" for n in range(4)]
    file.write_text("\n".join([f"id,text,topics{who}", *rows]))
    options = ("--question", "topics:tags:bug,login", "--text-encoder", "tfidf")

    told = crowdwise("prove", file, *options, typed="bug, login\n" * 4)

    assert "labels for “topics” are right" in told
    assert "2 corrected" in told
    assert (tmp_path / "tickets-proof" / "certified-labels.csv").read_text().count("bug;login") == 4
