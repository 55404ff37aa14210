import json
import re

import pytest

from tests.support.api import ok
from tests.support.questions import TEAM, TOPICS


@pytest.mark.parametrize(
    ("form", "label"),
    [({}, "spam"), ({"questions": [TOPICS, TEAM]}, {"topics": ["bug"], "team": "sales"})],
    ids=["classes", "questions"],
)
def test_the_nightly_job_runs_as_written(
    new_project, form, label, pytestconfig, tmp_path, monkeypatch, capsys
):
    guide = (pytestconfig.rootpath / "docs/how-to/run-a-nightly-job.md").read_text("utf-8")
    [program] = re.findall(r"```python\n(.*?)```", guide, flags=re.DOTALL)
    project = new_project(**form)
    for name, value in {"URL": project.url, "TOKEN": project.token, "PROJECT": project.id}.items():
        monkeypatch.setenv(f"CROWDWISE_{name}", str(value))
    monkeypatch.chdir(tmp_path)

    def night(tickets):
        (tmp_path / "tickets.csv").write_text(f"id,text\n{tickets}")
        exec(program, {})
        labels = json.loads((tmp_path / "labels.json").read_text())["labels"]
        return capsys.readouterr().out.strip(), labels

    assert night("1,One\n2,Two") == ("2 added, 0 updated, 0 changed", {})
    project.bring(("1", "a", label), ("2", "a", label))
    assert night("2,Too\n3,Three") == ("1 added, 1 updated, 2 changed", {"1": label, "2": label})
    ok(project.post("withdrawals", item_ids=["1"]))
    assert night("3,Three") == ("0 added, 0 updated, 1 changed", {"2": label})
