"""Tells Celery that there is work. The message says no more than that: the job is its row."""

import logging

from celery import Celery
from kombu.exceptions import OperationalError

RUN_PENDING = "crowdwise.run_pending"
_SOCKET_SECONDS = 3
# A worker sweeps for jobs anyway, so a message that nobody took in time is of no use.
_MESSAGE_SECONDS = 60

log = logging.getLogger(__name__)


def celery_app(broker_url: str) -> Celery:
    app = Celery("crowdwise", broker=broker_url)
    app.conf.update(
        # Without these, publishing to a Redis that has stopped answering hangs for ever.
        broker_transport_options={
            "socket_timeout": _SOCKET_SECONDS,
            "socket_connect_timeout": _SOCKET_SECONDS,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue="crowdwise",
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
    )
    return app


def is_reachable(broker_url: str) -> bool:
    try:
        with celery_app(broker_url) as app, app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True


def announce(app: Celery) -> None:
    try:
        # A pooled connection would retry in silence for ever, or be stale after a restart.
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(RUN_PENDING, connection=connection, retry=False, expires=_MESSAGE_SECONDS)
    except Exception as error:
        log.warning("Cannot reach the broker; jobs wait until a worker can: %s", error)
