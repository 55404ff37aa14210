"""Downloads models on threads, so that no job hangs on the network."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from crowdwise.errors import EncoderError
from crowdwise.jobs.turn_clock import POLL_SECONDS, Clock
from crowdwise.learning import embedding, minilm

# By kind and name: the latest attempt, and the job that it counts for.
_loads: dict[tuple[str, str], tuple[Future[None], int]] = {}


def load(kind: str, encoder: str, job_id: int, clock: Clock) -> bool:
    """Whether a model that was named is loaded by the end of the turn. A job makes one attempt."""
    attempt, its_job = _loads.get((kind, encoder), (None, None))
    if attempt is None or (attempt.done() and its_job != job_id):
        thread = ThreadPoolExecutor(1)
        attempt = thread.submit(embedding.load, kind, encoder)
        thread.shutdown(wait=False)
    _loads[kind, encoder] = attempt, job_id
    clock.wait_for([attempt])
    if done := attempt.done():
        attempt.result()
    return done


class Download:
    """Of the default sentence model."""

    def __init__(self) -> None:
        self.share = 0.0
        self._thread = threading.Thread()
        self._failure: str | None = None

    def follow(self, clock: Clock, on_recovery: Callable[[], None]) -> bool:
        """Whether the model is here by the end of the turn.

        Once an attempt has failed, later ones are not waited for: this raises the last cause at
        once, and an attempt that then succeeds calls `on_recovery`.
        """
        if minilm.is_downloaded():
            return True
        if not self._thread.is_alive():
            self._thread = threading.Thread(target=self._attempt, args=(on_recovery,), daemon=True)
            self._thread.start()
        while not self._failure:
            self._thread.join(POLL_SECONDS)
            if not (self._thread.is_alive() and clock.may_wait()):
                break
        if failure := self._failure:
            raise EncoderError(failure)
        return minilm.is_downloaded()

    def _attempt(self, on_recovery: Callable[[], None]) -> None:
        try:
            minilm.download(self._note)
        except EncoderError as error:
            self._failure = str(error)
            return
        if self._failure:
            self._failure = None
            on_recovery()

    def _note(self, share: float) -> None:
        self.share = max(self.share, share)
