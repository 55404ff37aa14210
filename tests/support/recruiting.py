"""Join links, and joining through them."""

from tests.support.api import Annotator, Caller, ok, secret_of


def add_link(project, **fields):
    usual = {"name": "Study", "price": "0.105", "places": 3, "max_tasks": 5}
    return ok(project.post("join-links", **usual | fields), 201)


def enrol(project, link, **fields):
    stranger = Caller(project.http, project.url, "none")
    return stranger.post("/enrolments", link=secret_of(link), **fields)


def join(project, link, **fields):
    enrolled = ok(enrol(project, link, **fields), 201)
    return Annotator(project, enrolled | {"id": enrolled["annotator_id"]})
