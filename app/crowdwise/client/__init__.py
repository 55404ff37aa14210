"""A typed, synchronous client for the crowdwise API."""

from crowdwise.client.certificates import Certificates
from crowdwise.client.imports import Imports
from crowdwise.client.labelling import Labelling
from crowdwise.client.managers import Managers
from crowdwise.client.market import Market
from crowdwise.client.models import Models
from crowdwise.client.outputs import Outputs
from crowdwise.client.pipelines import Pipelines
from crowdwise.client.reports import Reports
from crowdwise.client.taking_back import TakingBack
from crowdwise.client.transport import CrowdwiseError

__all__ = ["Client", "CrowdwiseError"]


class Client(
    Labelling,
    Imports,
    Models,
    Outputs,
    Reports,
    Market,
    Managers,
    TakingBack,
    Certificates,
    Pipelines,
):
    """Calls the server at `url` as the manager or annotator whom `token` identifies."""
