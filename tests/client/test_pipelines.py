from crowdwise.client import Client
from tests.support.questions import SEVERITY, TOPICS


def test_the_table_of_labels_has_tags_as_lists(new_project):
    project = new_project(items=3, questions=[TOPICS, SEVERITY])
    tags = {"0": ["billing", "bug"], "1": []}
    project.bring(*((name, "a", {"topics": tags[name], "severity": "4"}) for name in tags))

    with Client(project.url, project.token) as client:
        table = client.label_table(project.id)

    assert table["topics"].to_pylist() == [["billing", "bug"], [], None]
    assert table["severity"].to_pylist() == ["4", "4", None]


def test_the_pages_of_changes_are_joined(new_project):
    project = new_project(items=[{"id": str(n), "gold": "ham"} for n in range(1001)])
    with Client(project.url, project.token) as client:
        first = client.get_label_changes(project.id)
        again = client.get_label_changes(project.id, first.cursor)
    assert (len(first.results), again.results) == (1001, [])
