"""`crowdwise demo --serve`."""

import random
import secrets
import tempfile
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlencode

from crowdwise.cli.output import echo
from crowdwise.cli.private_service import private_service
from crowdwise.cli.simulation_output import spending_bar
from crowdwise.client import Client
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.projects import ProjectCreate, ProjectUpdate
from crowdwise.simulation import loop, showcase
from crowdwise.simulation.crowd import Crowd
from crowdwise.simulation.dataset import Dataset
from crowdwise.simulation.project import SimulatedProject, set_up

_TURN_SECONDS = 3
# What the crowd spends before the visitor comes, so that the pages have something to show.
_HEAD_START = Decimal("0.25")
_INSTRUCTIONS = (
    "Which digit is this? The pictures are coarse, so skip or flag one that you cannot read.\n\n"
    "The other annotators in this project are simulated, and nobody is really paid."
)


def serve(settings: ProjectCreate, digits: Dataset, crowd: Crowd, port: int) -> None:
    echo(f"{len(crowd.members)} simulated annotators are making a start on the digits.")
    with suppress(KeyboardInterrupt), private_service(port) as client:
        project = _started(client, settings, digits, crowd)
        _invite_visitor(client, project.id)
        chance = random.Random(settings.seed)
        while True:
            showcase.take_a_turn(project, chance)
            time.sleep(_TURN_SECONDS)
            client.check_health()


def _started(
    client: Client, settings: ProjectCreate, digits: Dataset, crowd: Crowd
) -> SimulatedProject:
    at_first = {
        "name": "Handwritten digits (simulated crowd)",
        "budget": round(settings.budget * _HEAD_START, 2),
        "instructions": _INSTRUCTIONS,
        "image_encoder": "pixels",
    }
    opening = settings.model_copy(update=at_first)
    with tempfile.TemporaryDirectory(prefix="crowdwise-") as folder:
        project = set_up(client, opening, showcase.drawn(digits, Path(folder)), crowd)
    with spending_bar("A head start", opening.budget) as show:
        loop.run(project, on_answer=show)
    # Open, so that the visitor is never passed over for a simulated annotator.
    client.update_project(project.id, ProjectUpdate(budget=settings.budget, routing="open"))
    return project


def _invite_visitor(client: Client, project_id: int) -> None:
    account = {"name": "visitor", "password": secrets.token_urlsafe(12)}
    client.add_manager(account["name"], account["password"])
    visitor = AnnotatorCreate(name="visitor", price=Decimal("0.04"), reviewer=True)
    invite_url = client.add_annotator(project_id, visitor).invite_url
    site = invite_url.partition("/invite")[0]
    echo(f"\nThe dashboard: {site}/sign-in?next=projects/{project_id}#{urlencode(account)}")
    echo(f"Label digits:  {invite_url}")
    echo("\nThe simulated crowd works on slowly. Ctrl-C ends the demo and deletes its data.")
