from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from crowdwise.api import (
    annotators,
    answers,
    archives,
    audits,
    certificates,
    classes,
    contents,
    enrolments,
    erasures,
    exports,
    imports,
    items,
    label_changes,
    managers,
    model_trials,
    models,
    monitoring,
    own_work,
    payouts,
    pictures,
    predictions,
    problems,
    projects,
    questions,
    recruiting,
    rejections,
    reports,
    review,
    seats,
    sessions,
    sign_on,
    subpath,
    tasks,
    teams,
    tokens,
    webhooks,
)
from crowdwise.api.queueing import Queues
from crowdwise.db.database import Database
from crowdwise.settings import Settings
from crowdwise.web import pages

DESCRIPTION = """
Create a project, add items and priced annotators, and let `next-task` spend the budget.

Send `Authorization: Bearer TOKEN` with every request but a sign-in. Money is a decimal string
of up to six places. Unknown fields are refused, and every error has a `detail` with its cause.
"""
_RESOURCES = (
    *(tasks, projects, questions, classes, items, pictures, imports, annotators, answers, review),
    *(predictions, reports, audits, models, exports, payouts, archives, recruiting, webhooks),
    *(teams, erasures, seats, sign_on, own_work),
    *(tokens, managers, sessions, enrolments, rejections, certificates, model_trials, contents),
    label_changes,
)


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = FastAPIOffline(
        title="crowdwise",
        version=version("crowdwise"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        max_body_size=problems.BODY_LIMIT,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.database = database
    app.state.queues = Queues(database)
    problems.install(app)

    refusals = problems.documented(401, 403, 404, 413, 422, 503)
    # Routers are tried in order, so the busiest comes first.
    for router in (tasks.queued, *(resource.router for resource in _RESOURCES)):
        app.include_router(router, prefix="/api/v1", responses=refusals)
    app.include_router(contents.links)
    monitoring.install(app)
    pages.install(app)
    subpath.install(app)
    return app
