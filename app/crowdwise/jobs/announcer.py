"""Tells the broker of jobs from a thread of its own, so that a slow one never slows a request."""

import threading

# Even with no job to tell of, so that the log names a wrong broker before the first one waits.
_FIRST_CALL_SECONDS = 5


class Announcer:
    def __init__(self, broker_url: str) -> None:
        self._due = threading.Event()
        threading.Thread(target=self._run, args=(broker_url,), daemon=True).start()

    def notify(self) -> None:
        self._due.set()

    def _run(self, broker_url: str) -> None:
        self._due.wait(_FIRST_CALL_SECONDS)
        # Here, so that the server's start does not wait for Celery to load.
        from crowdwise.jobs import broker

        app = broker.celery_app(broker_url)
        while True:
            self._due.clear()
            broker.announce(app)
            self._due.wait()
