"""The job that learns from a project's answers. It is postponed while items remain to encode."""

from typing import Any

from threadpoolctl import ThreadpoolController

from crowdwise.db.database import Database
from crowdwise.db.tables import Job, Project, now
from crowdwise.jobs import encode, encoding_turn, publish, snapshot
from crowdwise.jobs.encoding_turn import Turn
from crowdwise.learning import stored_models, training
from crowdwise.learning.embedding import AUTO, PIXELS, TFIDF, Encoders
from crowdwise.learning.training_data import TrainingData, TrainingResult
from crowdwise.progress import Report
from crowdwise.services.common import jobs, lookup
from crowdwise.services.proof import goal

_ENCODED = 0.8
_TRAINED = 0.8
_CHOSEN = {
    ("sentences", "words"): "the sentence model and TF-IDF, each weighed by held-out answers",
    ("sentences",): "the sentence model, which predicts held-out answers better than TF-IDF",
    ("words",): "TF-IDF, which predicts held-out answers better than the sentence model",
}
_threads = ThreadpoolController()


def retrain(database: Database, job: Job, report: Report) -> jobs.Later | None:
    """Safe to repeat, and to run beside an older or a newer one."""
    assert job.project_id is not None
    report(job.progress)
    with database.read() as db:
        project = lookup.project(db, job.project_id)
    # One thread leaves the other cores to requests, and gives the same sums on any machine.
    with _threads.limit(limits=1):
        turn = encoding_turn.take(database, job, project, "text", project.text_encoder)
        image, pictures = _encode_pictures(database, job, project)
        text = TFIDF if turn.failure or turn.under_way else project.text_encoder
        if turn.under_way or pictures.under_way:
            return _meanwhile(database, job, project, Encoders(text, image), turn, pictures)
        progress = _Progress(report)
        progress.step(_ENCODED * max(turn.progress, pictures.progress))
        in_use, warnings = _train(database, project.id, Encoders(text, image), progress)
        goal.review(database, project.id)

    failures = [pictures.failure]
    if turn.failure:
        in_use = "TF-IDF, because the sentence model cannot be used"
        if project.text_encoder == AUTO:
            warnings.append(f"texts are read with TF-IDF alone, for now: {turn.failure}")
        else:
            failures.insert(0, _stands_in(turn.failure, TFIDF))
    with database.write() as db:
        result = _result(project, in_use, warnings + encode.warnings(db, project.id, image))
        if any(failures):
            jobs.fail(db, job, "; ".join(filter(None, failures)), result)
        else:
            jobs.succeed(db, job, result)
    return None


def _meanwhile(
    database: Database, job: Job, project: Project, encoders: Encoders, texts: Turn, pictures: Turn
) -> jobs.Later:
    """Routing goes on learning who is good, as often as it would have."""
    if project.requested_revision > project.trained_revision or not project.plan_stamp:
        _train(database, project.id, encoders, _Progress(lambda _: None))
        goal.review(database, project.id)
    done = min(turn.progress for turn in (texts, pictures) if turn.under_way)
    with database.write() as db:
        jobs.report(db, job, max(_ENCODED * done, job.progress, 0.01))
    in_use = texts.under_way and f"TF-IDF, while the sentence model {texts.under_way}"
    return jobs.Later(now(), _result(project, in_use, []))


def _result(project: Project, in_use: str | None, warnings: list[str]) -> dict[str, Any] | None:
    if not (in_use or warnings):
        return None
    return {
        "warnings": warnings,
        "text_encoder": project.text_encoder,
        "text_encoder_in_use": in_use,
    }


class _Progress:
    def __init__(self, report: Report) -> None:
        self._report, self._given = report, 0.0

    def step(self, share: float) -> Report:
        """Gives a step this share of what is left."""
        start, length = self._given, (1 - self._given) * share
        self._given += length
        self._report(start)
        return lambda done: self._report(start + length * done)


def _stands_in(cause: object, encoder: str) -> str:
    return f"{cause}; {encoder!r} stands in for it"


def _encode_pictures(database: Database, job: Job, project: Project) -> tuple[str, Turn]:
    """Also the encoder to train with. The turn's failure says why, if it is not the project's."""
    turn = encoding_turn.take(database, job, project, "picture", project.image_encoder)
    if not turn.failure:
        return project.image_encoder, turn
    # Routing must go on learning who is good, whatever became of the model.
    instead = encoding_turn.take(database, job, project, "picture", PIXELS)
    return PIXELS, instead._replace(failure=_stands_in(turn.failure, PIXELS))


def _train(
    database: Database, project_id: int, encoders: Encoders, progress: _Progress
) -> tuple[str | None, list[str]]:
    """How the texts were read, unless the encoder's name says it all, and any warnings."""
    report = progress.step(_TRAINED)
    taken = snapshot.take(database, project_id, encoders)
    if taken is None:
        return None, []
    report(0.1)
    results = []
    for data in taken.data:
        results.append(training.train(data))
        report(0.1 + 0.9 * (len(results) - 0.5) / len(taken.data))
    publish.publish(database, taken, results, progress.step(1))
    in_use = None if encoders.text == TFIDF else _in_use(encoders.text, taken.data[0], results)
    return in_use, [
        warning if data.question.alone else f"{data.question.name}: {warning}"
        for data, result in zip(taken.data, results, strict=True)
        for warning in result.warnings
    ]


def _in_use(text_encoder: str, data: TrainingData, results: list[TrainingResult]) -> str:
    encoder = data.pool.encoder
    if "text" in encoder.embedded:
        return "the sentence model" if text_encoder == AUTO else text_encoder
    if encoder.sentences is None:
        return "none, since no item has text"
    if not (models := [each.classify.describe() for each in results if each.classify]):
        return "the sentence model and TF-IDF, until there are answers to choose by"
    return _CHOSEN[
        tuple(sorted({view for each in models for view in stored_models.views_read(each)}))
    ]
