from fastapi import APIRouter

from crowdwise.api.access import MANAGERS_ONLY
from crowdwise.api.guard import GuardedRoute

router = APIRouter(tags=["pictures"], route_class=GuardedRoute, dependencies=MANAGERS_ONLY)
