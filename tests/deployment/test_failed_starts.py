"""A start that cannot work ends with one clear message, and shows no password."""

import socket
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import make_url
from typer.testing import CliRunner

from crowdwise.cli.main import app
from crowdwise.settings import Settings
from tests.support.processes import free_port

SERVE = ["serve", "--port", "0"]


@pytest.fixture
def crowdwise(tmp_path):
    def run(arguments, **settings):
        variables = dict.fromkeys(Settings.model_fields) | {"data_dir": str(tmp_path)} | settings
        named = {f"CROWDWISE_{name.upper()}": value for name, value in variables.items()}
        return CliRunner().invoke(app, arguments, env=named, catch_exceptions=False)

    return run


def cause(result):
    assert result.exit_code == 1
    assert "s3cret" not in result.output
    return result.stderr


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("database_url", "mysql://me:s3cret@127.0.0.1/db", "must start with postgresql://"),
        ("database_url", "postgresql://me:my@s3cret@127.0.0.1/db", "percent-encode"),
        ("database_url", "postgresql://me:s3cret/db", "invalid host or port"),
        ("database_url", "sqlite:///:memory:", "must name a file"),
        ("broker_url", "amqp://me:s3cret@127.0.0.1", "must start with redis://"),
        ("broker_url", "redis://:s3cret#1@127.0.0.1/0", "percent-encode"),
        ("broker_url", "redis://:s3cret@127.0.0.1/jobs", "database number"),
        ("admin_token", "s3cret\n", "printable ASCII"),
        ("public_url", "labels.example.org", "must start with http://"),
    ],
)
def test_a_bad_setting_is_named(crowdwise, name, value, advice):
    message = cause(crowdwise(SERVE, **{name: value}))

    assert message.startswith(f"crowdwise: CROWDWISE_{name.upper()} ")
    assert advice in message


def test_a_check_of_an_empty_database_says_that_it_is_empty(crowdwise, tmp_path):
    (tmp_path / "crowdwise.sqlite3").touch()

    assert "none of crowdwise's tables" in cause(crowdwise(["check"]))


def test_a_port_in_use_does_not_use_up_the_first_token(crowdwise, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = cause(crowdwise(["serve", "--port", str(port)]))

    assert f"127.0.0.1:{port}: the port is in use" in message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", [SERVE, ["worker"], ["token"]], ids=lambda words: words[0])
def test_an_unreachable_database(crowdwise, command):
    nowhere = f"127.0.0.1:{free_port()}"
    urls = {
        "database_url": f"postgresql://me:s3cret@{nowhere}/db",
        "broker_url": f"redis://{nowhere}",
    }

    message = cause(crowdwise(command, **urls))

    assert "cannot open the database" in message
    assert "refused" in message


def test_a_wrong_database_password(crowdwise, new_postgres_url):
    url = make_url(new_postgres_url()).set(password="s3cret").render_as_string(hide_password=False)

    assert "password authentication failed" in cause(crowdwise(SERVE, database_url=url))


def test_a_data_folder_that_is_a_file(crowdwise, tmp_path):
    file = tmp_path / "notes.txt"
    file.touch()

    assert str(file) in cause(crowdwise(SERVE, data_dir=str(file)))


def test_a_database_of_a_newer_version_in_an_oddly_named_folder(crowdwise, tmp_path):
    folder = tmp_path / "50%25 done?"
    crowdwise(["token"], data_dir=str(folder))
    with closing(sqlite3.connect(folder / "crowdwise.sqlite3")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = 'future'")

    assert "written by a newer crowdwise" in cause(crowdwise(SERVE, data_dir=str(folder)))


def test_a_worker_needs_a_broker(crowdwise):
    assert "set CROWDWISE_BROKER_URL" in cause(crowdwise(["worker"]))
