import os
import re
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from crowdwise.cli.main import app
from crowdwise.cli.private_service import private_service
from crowdwise.client import CrowdwiseError


@pytest.fixture(autouse=True)
def no_configured_server(monkeypatch):
    for name in ("CROWDWISE_URL", "CROWDWISE_ADMIN_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sizes(tmp_path):
    rows = [f"{size},{'small' if size < 15 else 'large'}\n" for size in range(30)]
    path = tmp_path / "sizes.csv"
    path.write_text("size,truth\n" + "".join(rows))
    return path


def crowdwise(*arguments, server=None):
    settings = server and {"CROWDWISE_URL": server.url, "CROWDWISE_ADMIN_TOKEN": server.token}
    return CliRunner().invoke(app, list(map(str, arguments)), env=settings, catch_exceptions=False)


def test_a_file_is_labelled_to_the_end_of_the_budget(sizes, embedded_server):
    result = crowdwise(
        "simulate", sizes, "--budget", "0.60", "--gold-share", "0.2", server=embedded_server
    )

    assert result.exit_code == 0, result.output
    assert "sizes: 30 items, 2 classes, 1 feature." in result.stdout
    assert "simulated-expert" in result.stdout
    assert re.search(r"budget is spent\. [\d.]+% of 24 items .* 6 given as gold", result.stdout)


@pytest.mark.parametrize(
    ("kind", "labels", "classes"),
    [
        ("tags", ["bug; billing", "", "bug"], "'billing', 'bug'"),
        ("rating", ["10", "9", "8"], "'8', '9', '10'"),
        ("pair", ["a", "b", "a"], "'a', 'b', 'tie'"),
    ],
    ids=["tags", "rating", "pair"],
)
def test_a_faultless_recording_of_any_kind_gives_its_truth(
    tmp_path, embedded_server, kind, labels, classes
):
    rows = list(enumerate(labels * 3))
    files = {
        "items": ["id,system_a,answer_a,system_b,answer_b", *(f"{n},x,A,y,B" for n, _ in rows)],
        "answers": ["item,annotator,label", *(f"{n},w,{label}" for n, label in rows)],
        "truth": ["item,truth", *(f"{n},{label}" for n, label in rows)],
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))

    result = crowdwise("simulate", tmp_path, "--kind", kind, server=embedded_server)

    assert f"Classes: {classes}" in result.stdout, result.output
    assert "100.0% of 9 items have the right label" in result.stdout


def test_a_recording_without_truth_is_replayed_with_its_names_intact(tmp_path, embedded_server):
    (tmp_path / "items.csv").write_text("id\na\nb\n")
    (tmp_path / "answers.csv").write_text("item,annotator,label\na,[/red],x\nb,:smile:,y\n")

    result = crowdwise("simulate", tmp_path, "--arrivals", "random", server=embedded_server)

    assert result.exit_code == 0, result.output
    assert re.search(r"\[/red\] +0.05 +1 +0.05", result.stdout)
    assert ":smile:" in result.stdout
    assert "nothing is left to ask. There are no true classes" in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--truth-column", "kind"], "has no column 'kind'"),
        (["--budget", "plenty"], "budget: Input should be a valid decimal"),
        (["--strategy", "best"], "unknown strategy 'best'"),
        (["--target-confidence", "95"], "target_confidence: Input should be less than"),
        (["--gold-share", "nan"], "must be from 0 to 1"),
        (["--url", "http://127.0.0.1"], "needs a manager's token"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(sizes, options, cause):
    result = crowdwise("simulate", sizes, *options)
    assert result.exit_code != 0
    assert cause in result.stderr


def test_a_refusal_by_the_server_is_passed_on(sizes, embedded_server):
    result = crowdwise("simulate", sizes, "--url", embedded_server.url, "--token", "wrong")
    assert result.exit_code == 1
    assert "(HTTP 401)" in result.stderr


def test_the_demo_compares_two_strategies_at_one_budget():
    result = crowdwise("demo", "--budget", "0.50")

    assert result.exit_code == 0, result.output
    for strategy in ("auto", "majority-3"):
        assert re.search(rf"^{strategy} +0\.(50|4\d) +\d+ +\d+ +[\d.]+%", result.stdout, re.M)


def test_the_private_service_leaves_the_users_database_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDWISE_DATABASE_URL", f"sqlite:///{tmp_path}/real.sqlite3")
    monkeypatch.setenv("CROWDWISE_DATA_DIR", str(tmp_path / "real"))

    with private_service() as client:
        assert list(client.list_projects()) == []

    assert list(tmp_path.iterdir()) == []


def test_a_private_service_that_cannot_start_shows_its_log(tmp_path, monkeypatch):
    (tmp_path / "uvicorn.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(CrowdwiseError, match="a broken installation"), private_service():
        pytest.fail("the service started")


@pytest.mark.slow
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_stops_its_service_and_removes_its_data(tmp_path, interruption):
    script = (
        "import signal\n"
        "from crowdwise.cli import private_service as module\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "start, servers = module._start, []\n"
        "module._start = lambda *given: servers.append(start(*given)) or servers[0]\n"
        "try:\n"
        "    with module.private_service():\n"
        f"        signal.raise_signal({int(interruption)})\n"
        "finally:\n"
        "    print('running' if servers[0].poll() is None else 'stopped')\n"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}

    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)

    assert ended.stdout == b"stopped\n"
    assert list(tmp_path.iterdir()) == []
