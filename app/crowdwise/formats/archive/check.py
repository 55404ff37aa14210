"""Reads a whole archive before any of it is stored: do its records agree with each other?"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from pydantic import ValidationError

from crowdwise.errors import InvalidError, RefusalError
from crowdwise.formats.archive import layout
from crowdwise.formats.archive.reader import Archive, damaged
from crowdwise.formats.pictures import decoding
from crowdwise.progress import Report
from crowdwise.questions.base import Question
from crowdwise.questions.form import Codes, Form, packed
from crowdwise.schemas.common import first_cause
from crowdwise.schemas.language_models import LanguageModel
from crowdwise.schemas.predictions import MAX_MODELS
from crowdwise.schemas.projects import ProjectCreate


class _FaultError(Exception):
    """A record that is at odds with those before it."""


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise _FaultError(fault)


class Survey:
    """The ids and the totals of an archive whose records agree."""

    project: layout.Project
    form: Form

    def __init__(self, archive: Archive, report: Report) -> None:
        self._archive, self._report = archive, report
        self._ids: dict[type[layout.Record], array[int]] = defaultdict(lambda: array("q"))
        self._digests: set[str] = set()
        # By a task's position: a hash of what its answers and its charge must repeat.
        self._pairs, self._charges = array("q"), array("q")
        self._takes_place = bytearray()
        self._read, self._size = 0, archive.unpacked_size
        self.totals: Counter[str] = Counter()
        self.expected_correct, self.lowest_priority = 0.0, 0
        self.annotator_totals: dict[int, Counter[str]] = defaultdict(Counter)
        # By an item's position.
        self.places_taken, self.predictions = array("i"), array("i")
        self._judged: dict[tuple[type[layout.Record], int], Question] = {}
        self._models: set[str] = set()
        self._unanswered = self._uncharged = 0
        self._check_records()
        self._check_books()

    def position(self, kind: type[layout.Record], record_id: int) -> int:
        ids = self._ids[kind]
        at = bisect_left(ids, record_id)
        if at == len(ids) or ids[at] != record_id:
            raise _FaultError(f"it refers to {kind.__name__.lower()} {record_id}, which is missing")
        return at

    def _check_records(self) -> None:
        if self._archive.manifest.counts.get(layout.FILES[layout.Project]) != 1:
            raise damaged("it must hold exactly one project")
        checks: dict[type[layout.Record], Callable[[Any], None]] = {
            layout.Project: self._project,
            layout.Picture: self._picture,
            layout.Item: self._item,
            layout.Prediction: self._prediction,
            layout.Annotator: self._annotator,
            layout.Task: self._task,
            layout.Answer: self._answer,
            layout.LedgerEntry: self._charge,
            layout.PayoutLine: self._payout_line,
            layout.Audit: self._audit,
            layout.AuditItem: self._audit_item,
            layout.Certificate: self._certificate,
            layout.CertificateItem: self._audit_item,
        }
        for kind, name in layout.FILES.items():
            links = [field for field in kind.model_fields if field in layout.REFERENCES]
            for line, record in enumerate(self._archive.records(kind, self._advance), 1):
                try:
                    self._identify(record, links)
                    checks.get(kind, lambda _: None)(record)
                except _FaultError as fault:
                    raise damaged(f"{name}, line {line}: {fault}") from None

    def _check_books(self) -> None:
        if self._unanswered or self._uncharged:
            raise damaged("each answered task must have one live answer and one charge")
        if self.totals["spent"] > self.project.budget:
            raise damaged("the ledger sums to more than the budget")
        if any(sums["paid"] > sums["earned"] for sums in self.annotator_totals.values()):
            raise damaged("an annotator is paid more than they earned")

    def _advance(self, size: int) -> None:
        self._read += size
        self._report(self._read / self._size)

    def _identify(self, record: layout.Record, links: list[str]) -> None:
        fields = vars(record)
        for link in links:
            if fields[link] is not None:
                self.position(layout.REFERENCES[link], fields[link])
        if "id" in fields:
            ids = self._ids[type(record)]
            _require(not ids or ids[-1] < fields["id"], "ids must ascend")
            ids.append(fields["id"])

    def _project(self, project: layout.Project) -> None:
        self.project = project
        asked = project.model_dump(include={"classes", "questions"}, exclude_none=True)
        try:
            self.form = Form.of(ProjectCreate(name=project.name, budget=Decimal(0), **asked))
        except ValidationError as error:
            raise InvalidError(
                f"the archive's settings are invalid: {first_cause(error)}"
            ) from None
        self._features, self._extras = set(project.feature_names), set(project.extra_names)
        distinct = len(self._features) + len(self._extras)
        _require(distinct == len(project.feature_names + project.extra_names), "a name repeats")

    def _picture(self, picture: layout.Picture) -> None:
        content = self._archive.picture(picture.digest)
        self._advance(len(content))
        _require(decoding.digest_of(content) == picture.digest, "the picture has changed")
        try:
            _require(decoding.identify(content) == picture.media_type, "the media type is wrong")
        except RefusalError as refusal:
            raise _FaultError(str(refusal)) from refusal
        self._digests.add(picture.digest)

    def _item(self, item: layout.Item) -> None:
        gold = self._codes(item.gold, "gold")
        _require(item.picture is None or item.picture in self._digests, "its picture is missing")
        _require(self._features.issuperset(item.features or ()), "a feature is not listed")
        _require(self._extras.issuperset(item.extra or ()), "an extra is not listed")
        if item.vector is not None:
            _require(len(item.vector) / 4 == self.project.vector_width, "the vector's size is off")
            _require(np.isfinite(np.frombuffer(item.vector, "<f4")).all(), "a number is not finite")
        self.places_taken.append(0)
        self.predictions.append(0)
        self.lowest_priority = min(self.lowest_priority, item.priority)
        self.totals["item_count"] += not item.withdrawn
        self.totals["gold_count"] += not item.withdrawn and self.form.is_gold(gold)

    def _prediction(self, prediction: layout.Prediction) -> None:
        question = self._question(prediction.question)
        class_count = len(question.classes)
        _require(question.is_code(prediction.label), "label is not one of the classes")
        if (stored := prediction.probabilities) is not None:
            _require(prediction.confidence is None, "it has a confidence and probabilities")
            _require(len(stored) == 4 * class_count, "it needs a probability for each class")
            chances = np.frombuffer(stored, "<f4").tolist()
            whole = abs(sum(chances) - 1) < 1e-3 or not question.exclusive
            whole &= all(0 <= chance <= 1.001 for chance in chances)
            _require(whole, "its probabilities do not sum to 1")
        self._models.add(prediction.model)
        _require(len(self._models) <= MAX_MODELS, f"a project has at most {MAX_MODELS} models")
        self.predictions[self.position(layout.Item, prediction.item_id)] += 1

    def _annotator(self, annotator: layout.Annotator) -> None:
        _require(annotator.join_link_id or not annotator.entry_test, "its test has no join link")
        try:
            if annotator.llm:
                LanguageModel.model_validate(dict(annotator.llm))
        except ValidationError as error:
            raise _FaultError(f"llm.{first_cause(error)}") from None

    def _certificate(self, certificate: layout.Certificate) -> None:
        self._judged[layout.Certificate, certificate.id] = self._question(certificate.question)
        check = (certificate.share, certificate.tolerated, certificate.missed)
        _require(check.count(None) in (0, len(check)), "a part of its check is missing")
        proved = certificate.state == "proved"
        _require(proved == bool(certificate.digest), "it has a digest only if it is proved")

    def _audit(self, audit: layout.Audit) -> None:
        self._judged[layout.Audit, audit.id] = self._question(audit.question)

    def _audit_item(self, drawn: layout.AuditItem | layout.CertificateItem) -> None:
        if isinstance(drawn, layout.AuditItem):
            question = self._judged[layout.Audit, drawn.audit_id]
        else:
            question = self._judged[layout.Certificate, drawn.certificate_id]
        known = (question.is_code(code or 0) for code in (drawn.delivered, drawn.label))
        _require(all(known), "a label is not one of the classes")

    def _question(self, position: int) -> Question:
        _require(position < len(self.form.questions), "its question is missing")
        return self.form.questions[position]

    def _codes(self, stored: layout.Codes | None, what: str) -> Codes | None:
        codes, questions = layout.each_code(stored), self.form.questions
        if codes is not None:
            _require(
                len(codes) == len(questions) and packed(codes), f"{what} does not fit the questions"
            )
            known = (q.is_code(code or 0) for q, code in zip(questions, codes, strict=True))
            _require(all(known), f"{what} is not one of the classes")
        return codes

    def _task(self, task: layout.Task) -> None:
        for contender in task.why.annotators:
            self.position(layout.Annotator, contender.annotator_id)
        answered = task.state == "answered"
        self._pairs.append(hash((task.item_id, task.annotator_id)) if answered else -1)
        self._charges.append(hash((task.annotator_id, task.price)) if answered else -1)
        self._takes_place.append(task.purpose != "gold_check")
        if answered:
            self._unanswered += 1
            self._uncharged += 1
            self.expected_correct += task.estimated_accuracy
            self.totals["answer_count"] += 1
            self.annotator_totals[task.annotator_id]["answer_count"] += 1

    def _answer(self, answer: layout.Answer) -> None:
        _require(self._codes(answer.label, "label") or answer.texts, "it says nothing")
        _require(not (answer.live and answer.set_aside), "it is both live and set aside")
        if answer.task_id is not None:
            task = self.position(layout.Task, answer.task_id)
            pair = self._pairs[task]
            _require(pair == hash((answer.item_id, answer.annotator_id)), "its task differs")
            self._unanswered -= answer.live or answer.set_aside is not None
            item = self.position(layout.Item, answer.item_id)
            self.places_taken[item] += answer.live and self._takes_place[task]
        if answer.source == "import" and answer.replaces_id is None:
            self.annotator_totals[answer.annotator_id]["imported_count"] += 1

    def _charge(self, entry: layout.LedgerEntry) -> None:
        if entry.task_id is not None:
            charge = self._charges[self.position(layout.Task, entry.task_id)]
            # A charge with no payee is for a model's call that gave no answer.
            paid = entry.annotator_id is not None
            expected = hash((entry.annotator_id, entry.amount)) if paid else -1
            _require(charge == expected, "its task differs")
            self._uncharged -= paid
        if entry.adjusted_task_id is None:
            _require(entry.amount >= 0, "its amount is negative")
        else:
            _require(entry.annotator_id and not entry.task_id, "it is a charge and an adjustment")
        self.totals["spent"] += entry.amount
        if entry.annotator_id is not None:
            self.annotator_totals[entry.annotator_id]["earned"] += entry.amount

    def _payout_line(self, line: layout.PayoutLine) -> None:
        self.annotator_totals[line.annotator_id]["paid"] += line.amount
