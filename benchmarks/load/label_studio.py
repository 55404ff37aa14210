"""Label Studio under the same load, from an environment of its own, on PostgreSQL."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2

from benchmarks.load.measuring import (
    CLIENTS,
    MEGABYTE,
    Connection,
    Cycle,
    Figures,
    Service,
    cpu_seconds,
    drive_for,
    family,
)
from benchmarks.load.workload import Workload
from tests.support.postgres import private_postgres
from tests.support.processes import free_port, running
from tests.support.servers import is_healthy

PROCESSES = 4
_SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
    "DJANGO_DB": "postgresql",
    "DEBUG": "false",
    "LOG_LEVEL": "WARNING",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
}
_ADD_USERS = f"""
from organizations.functions import create_organization
from rest_framework.authtoken.models import Token
from users.models import User

users = [User.objects.create_user(f"simulated-{{n}}@example.org") for n in range({CLIENTS})]
team = create_organization("Load", users[0], legacy_api_tokens_enabled=True)
for user in users:
    team.add_user(user)
    user.active_organization = team
    user.save()
    print("token", Token.objects.get_or_create(user=user)[0].key)
"""


def _variables(package: Path, folder: Path, database_url: str) -> dict[str, str]:
    database = urlsplit(database_url)
    # The developer's own settings would win over ours, and could name a real database.
    own = ("LABEL_STUDIO_", "HEARTEX_")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(own)},
        **_SETTINGS,
        "PYTHONPATH": str(package),
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
        "POSTGRE_HOST": database.hostname,
        "POSTGRE_PORT": str(database.port),
        "POSTGRE_USER": database.username,
        "POSTGRE_PASSWORD": database.password,
        "POSTGRE_NAME": database.path[1:],
    }


@contextmanager
def filled(
    home: Path, workload: Workload, files: Path, folder: Path, figures: Figures
) -> Iterator[Service]:
    """Under gunicorn, which is quicker than the server that `label-studio start` runs."""
    python, address = home / "bin" / "python", f"127.0.0.1:{free_port()}"
    [package] = home.glob("lib/*/site-packages/label_studio")
    url, manage, log = f"http://{address}", [python, package / "manage.py"], folder / "server.log"
    options = ["--preload", "--bind", address, "--workers", PROCESSES, "--timeout", 900]
    command = [python, "-m", "gunicorn", "core.wsgi", *options]
    with private_postgres(durable=True) as cluster:
        variables = _variables(package, folder, cluster.new_database())
        subprocess.run([*manage, "migrate"], env=variables, stdout=subprocess.DEVNULL, check=True)
        said = subprocess.check_output(
            [*manage, "shell", "-c", _ADD_USERS], env=variables, text=True
        )
        tokens = re.findall(r"^token (\w+)", said, re.MULTILINE)
        with running(command, log, ready=lambda: is_healthy(url), env=variables) as server:
            clients = [Connection(url, f"Token {token}") for token in tokens]
            project = _fill(url, clients[0], workload, files, figures)
            cycles = [_cycle(each, project, workload, n) for n, each in enumerate(clients)]
            pids = server.pid, cluster.process.pid
            service = Service(lambda count: cycles[:count], lambda: cpu_seconds(family(*pids)))
            drive_for(5, service, CLIENTS)
            yield service
            # Forked processes share pages, which a sum of resident sizes would count many times.
            memory = sum(process.memory_full_info().pss for process in family(server.pid))
            figures["API memory, MB"] = memory / MEGABYTE


def _fill(url: str, client: Connection, workload: Workload, files: Path, figures: Figures) -> int:
    """Gives the project's id."""
    settings = {"title": "Load", "label_config": _labelling_config(workload)}
    project = client.call("POST", "/api/projects/", settings, status=201)["id"]
    began = time.perf_counter()
    with (files / "items.csv").open("rb") as file:
        httpx2.post(
            f"{url}/api/projects/{project}/import",
            headers={"Authorization": client.authorization},
            files={"items.csv": file},
            timeout=900,
            trust_env=False,
        ).raise_for_status()
    figures["import of items, s"] = time.perf_counter() - began
    return project


def _labelling_config(workload: Workload) -> str:
    choices = "".join(f'<Choice value="{name}"/>' for name in workload.classes)
    return (
        '<View><Text name="text" value="$text"/>'
        f'<Choices name="label" toName="text">{choices}</Choices></View>'
    )


def _cycle(client: Connection, project: int, workload: Workload, annotator: int) -> Cycle:
    def cycle() -> None:
        task = client.call("GET", f"/api/projects/{project}/next/")
        chosen = {"choices": [workload.answer(int(task["data"]["id"]), annotator)]}
        result = {"from_name": "label", "to_name": "text", "type": "choices", "value": chosen}
        client.call(
            "POST", f"/api/tasks/{task['id']}/annotations/", {"result": [result]}, status=201
        )

    return cycle
