"""Label Studio under the same load, from an environment of its own, on PostgreSQL."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.load.measuring import CLIENTS, MEGABYTE, Connection, Cycle, Figures, drive, family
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


@contextmanager
def _serving(home: Path, folder: Path) -> Iterator[tuple[str, list[str], list[int]]]:
    """Its address, a token for each client, and the server's and the database's process ids."""
    python, port = home / "bin" / "python", free_port()
    [package] = home.glob("lib/*/site-packages/label_studio")
    with private_postgres(durable=True) as cluster:
        database = urlsplit(cluster.new_database())
        variables = {
            **os.environ,
            **_SETTINGS,
            "PYTHONPATH": str(package),
            "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
            "POSTGRE_HOST": database.hostname,
            "POSTGRE_PORT": str(database.port),
            "POSTGRE_USER": database.username,
            "POSTGRE_PASSWORD": database.password,
            "POSTGRE_NAME": database.path[1:],
        }

        def manage(*words: str) -> list[str]:
            command = [python, package / "manage.py", *words]
            return subprocess.check_output(command, env=variables, text=True).splitlines()

        manage("migrate")
        said = manage("shell", "--command", _ADD_USERS)
        tokens = [line.removeprefix("token ") for line in said if line.startswith("token ")]
        url = f"http://127.0.0.1:{port}"
        options = ["--bind", f"127.0.0.1:{port}", "--workers", PROCESSES, "--timeout", 900]
        with running(
            [python, "-m", "gunicorn", "core.wsgi", "--preload", *options],
            folder / "label-studio.log",
            ready=lambda: is_healthy(url),
            env=variables,
        ) as server:
            yield url, tokens, [server.pid, cluster.process.pid]


def measure(home: Path, workload: Workload, files: Path, folder: Path) -> Figures:
    with _serving(home, folder) as (url, tokens, pids):
        clients = [Connection(url, f"Token {token}") for token in tokens]
        settings = {"title": "Load", "label_config": _labelling_config(workload)}
        project = clients[0].call("POST", "/api/projects/", settings)["id"]
        began = time.perf_counter()
        with (files / "items.csv").open("rb") as file:
            httpx.post(
                f"{url}/api/projects/{project}/import",
                headers={"Authorization": clients[0].authorization},
                files={"items.csv": file},
                timeout=900,
                trust_env=False,
            ).raise_for_status()
        figures = {"import of items, s": time.perf_counter() - began}
        cycles = [_cycle(client, project, workload, n) for n, client in enumerate(clients)]
        drive("warm-up", cycles, lambda done: done < 3, pids)
        figures |= drive("1 client", cycles[:1], lambda done: done < 100, pids)
        figures |= drive("8 clients", cycles, lambda done: done < 20, pids)
        # Forked processes share pages, which a sum of resident sizes would count again and again.
        memory = sum(process.memory_full_info().pss for process in family(pids[0]))
        return figures | {"API memory, MB": memory / MEGABYTE}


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
        client.call("POST", f"/api/tasks/{task['id']}/annotations/", {"result": [result]})

    return cycle
