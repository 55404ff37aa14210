from tests.services.reports.test_rankings import pairs
from tests.support.api import Project, ok
from tests.support.questions import BETTER


def test_the_ranking_is_printed_with_its_basis(crowdwise, http, embedded_server):
    items = pairs(2, "[bold]new")
    project = Project(http, embedded_server, items, classes=None, questions=[BETTER])
    ok(project.bring(("0", "Ann", "a"), ("1", "Ann", "tie")), 201)

    printed = crowdwise("ranking", "-p", project.id, "--system", "old")

    leader, _, against_it = (line for line in printed.splitlines() if "%" in line)
    assert ("[bold]new" in leader, "75.0%" in leader, "25.0%" in against_it) == (True,) * 3
    assert "people's answers to 2 of 2 items" in printed
