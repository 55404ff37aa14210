from collections.abc import Callable

from threadpoolctl import ThreadpoolController

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs import publish, snapshot
from crowdwise.learning import bayesian_training, weighted_training

_TRAINED = 0.8
_threads = ThreadpoolController()


def retrain(database: Database, job: Job, report: Callable[[float], None]) -> None:
    """Safe to repeat, and to run beside an older or a newer one."""
    assert job.project_id is not None
    # One thread leaves the other cores to requests, and gives the same sums on any machine.
    with _threads.limit(limits=1):
        taken = snapshot.take(database, job.project_id)
        if taken is None:
            return
        report(0.1)
        method = bayesian_training if taken.lesson.strategy.is_bayesian else weighted_training
        outcome = method.train(taken.lesson)
        report(_TRAINED)
        publish.publish(
            database, taken, outcome, lambda done: report(_TRAINED + (1 - _TRAINED) * done)
        )
